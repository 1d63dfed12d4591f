// The kernels of prod. Apart from `integers`, they work on float64, and may write on to the end of
// a cache line.

#pragma once

#include <cstdint>

#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

struct ProductKernels {
  FoldKernels integers;  // of int64
  // Multiplies, and turns subnormal products into zero, so that no underflow goes unseen.
  FoldKernels reals;
  bool (*are_finite_and_nonzero)(const void* products, std::int64_t count);

  // Multiplies, and drops the power of two from each product.
  FoldKernels significands;
  void (*to_significands)(void* terms, const void* elements, std::int64_t count);
  // log|x|.
  void (*to_logarithms)(void* terms, const void* elements, std::int64_t count);
  // Multiplies each significand by the power of two that gives it that logarithm. Writes no further
  // than `count`.
  void (*restore)(double* significands, const double* logarithms, std::int64_t count);
};

template <typename Isa>
ProductKernels product_kernels_cpu(Isa);

}  // namespace tessera::internal
