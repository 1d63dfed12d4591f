#include "tessera/ops/view/layout.h"
#include "tessera/ops/view/squeeze.gen.h"

namespace tessera::internal {
namespace {

Tensor squeezed(const Tensor& input, std::uint64_t candidates) {
  ViewLayout layout(input);
  for (std::int64_t d = input.dim(); d-- > 0;) {
    if ((candidates >> d & 1U) != 0 && input.size(d) == 1) layout.erase(d);
  }
  return layout.view_of(input);
}

}  // namespace

Tensor squeeze_kernel(const Tensor& input) { return squeezed(input, ~std::uint64_t{0}); }

Tensor squeeze_kernel(const Tensor& input, IntList dim) {
  return squeezed(input, dim_mask(dim, input.dim()));
}

Tensor unsqueeze_kernel(const Tensor& input, std::int64_t dim) {
  ViewLayout layout(input);
  layout.insert(wrap_dim(dim, input.dim() + 1));
  return layout.view_of(input);
}

}  // namespace tessera::internal
