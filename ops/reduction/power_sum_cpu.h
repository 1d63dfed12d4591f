// The kernels behind power_sum.h.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

// The deviation of an element x is x / scale - pivot / scale - offset. Whatever is null is left
// out.
struct Deviations {
  const void* elements;
  const void* pivots;
  const void* offsets;
  const void* scales;
  std::int64_t count;
  bool is_fetched;  // whether what follows `elements` may be prefetched
};

// Each may write on to the end of a cache line.
struct PowerSumKernels {
  void (*deviations)(void* terms, const Deviations& of);
  // |deviation|^exponent.
  void (*powers)(void* terms, const Deviations& of, double exponent);
  // Replaces each sum by (sum / divisor)^(1 / root). Returns whether every sum was at least
  // `min_normals` times the smallest normal number, and every quotient finite.
  bool (*roots)(void* sums, std::int64_t count, double divisor, double root, double min_normals);
  // Replaces zeros, infinities and NaN by 1. If `exact`, rounds the others to powers of two.
  void (*scales)(void* magnitudes, std::int64_t count, bool exact);
  // Sums of the powers 1 and 2 of the elements themselves, for Reducer::first_fold.
  FoldKernels magnitudes;
  FoldKernels squares;
};

// `dtype` is float32 or float64.
template <typename Isa>
PowerSumKernels power_sum_kernels_cpu(Isa, DType dtype);

}  // namespace tessera::internal
