// Adding to a tensor through an index: the core of scatter_add, and the gradient of every operator
// that selects rows.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Adds elements of `values` to `table`, paired as in IndexedLoop. The two have one dtype, and
// `table` is apart from the others. An index out of range throws when some of `table` may have been
// changed, so call check_index_range first unless `table` is new. Floating-point values are
// multiplied by `weight` on the way.
void add_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
               double weight = 1);

}  // namespace tessera::internal
