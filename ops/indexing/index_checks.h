// Checking an index tensor against the tensor that it indexes.

#pragma once

#include <cstdint>
#include <string_view>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// Throws unless `index` has as many dimensions as `tensor`, and is no larger in any of them but
// `free_dim`, which may be negative for none. A 0-dimensional tensor counts as 1-D.
void check_index_fits(const Tensor& index, const Tensor& tensor, std::string_view name,
                      std::int64_t free_dim);

// Throws, naming the first offender, unless all of `index` is in [-n, n) for n = table.size(dim).
void check_index_range(const Tensor& index, const Tensor& table, std::int64_t dim,
                       std::string_view name = "index");

// The checks of scatter and scatter_add but for the range. Returns `dim` counted from the front.
std::int64_t check_scatter(const Tensor& input, std::int64_t dim, const Tensor& index,
                           const Tensor& src);

// The shape of the slices along `dim` that a list of indices names. Throws if `index` is no list.
DimVector selected_shape(const Tensor& input, std::int64_t dim, const Tensor& index);

// `read` itself, or a copy if writing to `written` might change it.
Tensor apart_from(const Tensor& written, const Tensor& read);

// `tensor` with each expanded dimension cut down to one element.
Tensor without_repeats(const Tensor& tensor);

}  // namespace tessera::internal
