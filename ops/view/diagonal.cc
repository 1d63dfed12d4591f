#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/ops/view/diagonal.gen.h"
#include "tessera/ops/view/layout.h"

namespace tessera::internal {

Tensor diagonal_kernel(const Tensor& input, std::int64_t offset, std::int64_t dim1,
                       std::int64_t dim2) {
  const std::int64_t row_dim = wrap_dim(dim1, input.dim(), "dim1");
  const std::int64_t col_dim = wrap_dim(dim2, input.dim(), "dim2");
  check(row_dim != col_dim, "dim1 and dim2 must be different dimensions of input, of shape ",
        input.sizes(), ", got ", dim1, " and ", dim2);
  const std::int64_t rows = input.size(row_dim);
  const std::int64_t cols = input.size(col_dim);
  const std::int64_t first_row = -std::clamp<std::int64_t>(offset, -rows, 0);
  const std::int64_t first_col = std::clamp<std::int64_t>(offset, 0, cols);
  const std::int64_t length = std::min(rows - first_row, cols - first_col);

  ViewLayout layout(input);
  if (length > 0) {
    layout.skip(row_dim, first_row);
    layout.skip(col_dim, first_col);
  }
  layout.erase(std::max(row_dim, col_dim));
  layout.erase(std::min(row_dim, col_dim));
  layout.sizes.push_back(length);
  // A stride that is never taken could be too large for a tensor.
  layout.strides.push_back(length > 1 ? input.stride(row_dim) + input.stride(col_dim) : 1);
  return layout.view_of(input);
}

}  // namespace tessera::internal
