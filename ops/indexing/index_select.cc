#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/index_select.gen.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/take_along.h"

namespace tessera::internal {

Tensor index_select_kernel(const Tensor& input, std::int64_t dim, const Tensor& index) {
  dim = wrap_dim(dim, input.dim());
  const DimVector sizes = selected_shape(input, dim, index);
  Tensor result = allocate(sizes, input.options());
  if (result.numel() == 0) check_index_range(index, input, dim);
  take_along(input, dim, spread_index(index, sizes, dim), result);
  return result;
}

}  // namespace tessera::internal
