// Copying a tensor with each dimension rearranged on its own: reversed, rotated, cropped, padded.
//
//   // [a, b, c] becomes [0, 0, c, b, a].
//   remap(result, input, {{Run::fill(2), Run{.length = 3, .first = 2, .step = -1}}});

#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Consecutive positions of the result, which read the source at first, first + step, ...
struct Run {
  // Reads nothing: these positions get the fill value.
  static Run fill(std::int64_t length) { return {.length = length, .step = 0, .is_fill = true}; }

  std::int64_t length = 0;
  std::int64_t first = 0;
  std::int64_t step = 1;
  bool is_fill = false;
};

// One dimension of the result, from start to end.
using Runs = absl::InlinedVector<Run, 3>;

// The runs of each dimension.
using DimMaps = absl::InlinedVector<Runs, 6>;

// Maps that leave a tensor of these sizes as it is.
DimMaps identity_maps(IntList sizes);

// Writes each element of `result` once, on all threads. `result` is new and has no gaps, and
// `source` has its dtype and its number of dimensions.
void remap(const Tensor& result, const Tensor& source, const DimMaps& maps, Scalar fill = 0);

// `source`, or a copy of it if remap would have to transpose it for a result with these strides.
// That copy moves whole cache lines, which remap would not.
Tensor untransposed(const Tensor& source, IntList result_strides);

}  // namespace tessera::internal
