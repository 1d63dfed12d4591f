// The batch axes of a product.

#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/list.h"
#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal::matrix_product {

using Axes = absl::InlinedVector<BatchAxis, 4>;

struct Batch {
  Axes repeated;  // each position has a `c` of its own
  Axes summed;
};

// Makes `product` as large as the strides allow, and returns the axes that are left. An axis along
// which `b` stays the same is more rows, one along which `a` does is more columns, and one that is
// summed is more depth. No axis is empty.
Batch fold_batch(Gemm& product, ListRef<BatchAxis> axes);

// Exchanges the roles of `a` and `b`.
void transpose(Batch& batch);

inline std::int64_t count_positions(ListRef<BatchAxis> axes) {
  std::int64_t count = 1;
  for (const BatchAxis& axis : axes) count *= axis.size;
  return count;
}

// `product` at a position along `axes`, counted in row-major order.
Gemm at_position(Gemm product, ListRef<BatchAxis> axes, std::int64_t position);

}  // namespace tessera::internal::matrix_product
