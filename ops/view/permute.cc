#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/ops/view/layout.h"
#include "tessera/ops/view/permute.gen.h"

namespace tessera::internal {
namespace {

Tensor permuted(const Tensor& input, IntList dims, bool inverse) {
  check(std::ssize(dims) == input.dim(), "dims must name each dimension of input, of shape ",
        input.sizes(), ", got ", dims);
  dim_mask(dims, input.dim(), "dims");
  ViewLayout layout(input);
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    std::int64_t to = d;
    std::int64_t from = wrap_dim(dims[d], input.dim());
    if (inverse) std::swap(to, from);
    layout.sizes[to] = input.size(from);
    layout.strides[to] = input.stride(from);
  }
  return layout.view_of(input);
}

}  // namespace

Tensor permute_kernel(const Tensor& input, IntList dims) { return permuted(input, dims, false); }

Tensor unpermute_kernel(const Tensor& input, IntList dims) { return permuted(input, dims, true); }

Tensor transpose_kernel(const Tensor& input, std::int64_t dim0, std::int64_t dim1) {
  const std::int64_t a = wrap_dim(dim0, input.dim(), "dim0");
  const std::int64_t b = wrap_dim(dim1, input.dim(), "dim1");
  ViewLayout layout(input);
  if (a != b) {
    std::swap(layout.sizes[a], layout.sizes[b]);
    std::swap(layout.strides[a], layout.strides[b]);
  }
  return layout.view_of(input);
}

Tensor t_kernel(const Tensor& input) {
  check(input.dim() <= 2, "input must have at most 2 dimensions, got shape ", input.sizes());
  return transpose_kernel(input, 0, -1);
}

}  // namespace tessera::internal
