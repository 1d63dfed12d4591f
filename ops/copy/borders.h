// The part of the adjoint of `pad` that concerns its borders, on the CPU.

#pragma once

#include <cstddef>

#include "tessera/core/tensor.h"
#include "tessera/ops/copy/runs.h"

namespace tessera::internal {

// Which of the three runs of a padded dimension is what is kept of the input.
inline constexpr std::size_t kKeptRun = 1;

// Adds each border of `grad_output` to the elements of `grad_input` that it was read from. Both are
// float32 or float64 and have at most five dimensions, of which those before `first` are not
// padded.
void add_borders(const Tensor& grad_input, const Tensor& grad_output, const DimMaps& maps,
                 std::size_t first);

}  // namespace tessera::internal
