// The kernels behind summation.h.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

// float32 counts exactly up to here, in half the bytes of int64.
inline constexpr std::int64_t kMaxFloat32Count = 1 << 24;

struct SumKernels {
  FoldKernels fold;
  // Divides `count` sums in place, and returns whether all were finite. Null for integers.
  bool (*divide)(void* sums, std::int64_t count, double divisor);
};

// `dtype` is float32, float64 or int64.
template <typename Isa>
SumKernels sum_kernels_cpu(Isa, DType dtype);

// Adds up bfloat16 in float32.
template <typename Isa>
FoldKernels bfloat16_sum_cpu(Isa);

}  // namespace tessera::internal
