// Checking an index tensor against the tensor that it indexes.

#pragma once

#include <cstdint>
#include <string_view>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Throws unless `index` has as many dimensions as `tensor`, and is no larger in any of them but
// `free_dim`, which may be negative for none. A 0-dimensional tensor counts as 1-D.
void check_index_fits(const Tensor& index, const Tensor& tensor, std::string_view name,
                      std::int64_t free_dim);

// Throws, naming the first offender, unless all of `index` is in [-n, n) for n = table.size(dim).
void check_index_range(const Tensor& index, const Tensor& table, std::int64_t dim);

}  // namespace tessera::internal
