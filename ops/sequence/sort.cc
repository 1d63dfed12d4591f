// sort, argsort and topk.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/lines/line_loop.h"
#include "tessera/ops/sequence/sort.gen.h"
#include "tessera/ops/sequence/sort_lines.h"

namespace tessera::internal {
namespace {

TensorOptions index_options(const Tensor& input) {
  return {.dtype = DType::kInt64, .device = input.device()};
}

}  // namespace

SortResult sort_kernel(const Tensor& input, std::int64_t dim, bool descending, bool /*stable*/) {
  dim = wrap_dim(dim, input.dim());
  SortResult result = {allocate_like(input, input.options()),
                       allocate_like(input, index_options(input))};
  sort_lines(result.values, result.indices, input, dim, {.descending = descending});
  return result;
}

Tensor argsort_kernel(const Tensor& input, std::int64_t dim, bool descending, bool /*stable*/) {
  dim = wrap_dim(dim, input.dim());
  Tensor indices = allocate_like(input, index_options(input));
  sort_lines({}, indices, input, dim, {.descending = descending});
  return indices;
}

TopkResult topk_kernel(const Tensor& input, std::int64_t k, std::int64_t dim, bool largest,
                       bool sorted) {
  dim = wrap_dim(dim, input.dim());
  check(input.dtype() != DType::kBool, "input must have a type of number, got bool");
  check(k >= 0 && k <= line_length(input, dim), "k must be in [0, ", line_length(input, dim),
        "] for dimension ", dim, " of shape ", input.sizes(), ", got ", k);
  DimVector sizes = to_dims(input.sizes());
  if (!sizes.empty()) sizes[dim] = k;  // as in PyTorch, a 0-dimensional input stays as it is
  TopkResult result = {allocate(sizes, input.options()), allocate(sizes, index_options(input))};
  sort_lines(result.values, result.indices, input, dim, {.descending = largest, .sorted = sorted});
  return result;
}

}  // namespace tessera::internal
