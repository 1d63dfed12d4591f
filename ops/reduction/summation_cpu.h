// The kernels behind summation.h.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

struct SumKernels {
  FoldKernels fold;
  // Divides `count` sums in place, and returns whether all were finite. Null for integers.
  bool (*divide)(void* sums, std::int64_t count, double divisor);
};

// `dtype` is float32, float64 or int64.
template <typename Isa>
SumKernels sum_kernels_cpu(Isa, DType dtype);

}  // namespace tessera::internal
