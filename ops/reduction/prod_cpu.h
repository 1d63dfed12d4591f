// The kernels of prod for the reduction driver. Apart from `integers`, they work on float64.

#pragma once

#include <cstdint>

#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

struct ProductKernels {
  FoldKernels integers;  // of int64
  // Multiplies, and turns subnormal products into zero, so that no underflow goes unseen.
  FoldKernels reals;
  bool (*are_finite_and_nonzero)(const void* products, std::int64_t count);
};

template <typename Isa>
ProductKernels product_kernels_cpu(Isa);

}  // namespace tessera::internal
