// The kernels behind extremes.h.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

enum class Extreme : std::uint8_t { kLargest, kSmallest };

template <typename Isa>
FoldKernels extreme_fold_cpu(Isa, Extreme which, DType dtype);

}  // namespace tessera::internal
