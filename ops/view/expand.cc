#include "tessera/core/internal/check.h"
#include "tessera/ops/view/expand.gen.h"
#include "tessera/ops/view/layout.h"

namespace tessera::internal {

Tensor expand_kernel(const Tensor& input, IntList size) {
  const std::int64_t added = std::ssize(size) - input.dim();
  check(added >= 0, "size must have at least the ", input.dim(), " dimensions of input, of shape ",
        input.sizes(), ", got ", size);
  ViewLayout layout(input);
  for (std::int64_t d = 0; d < added; ++d) layout.insert(0);
  for (std::int64_t d = 0; d < std::ssize(size); ++d) {
    if (size[d] == layout.sizes[d] || (size[d] == -1 && d >= added)) continue;
    check(size[d] >= 0 && layout.sizes[d] == 1,
          "size must keep every size other than 1 of input, of shape ", input.sizes(),
          ", and have -1 only for one of those dimensions, got ", size);
    layout.sizes[d] = size[d];
    layout.strides[d] = 0;
  }
  return layout.view_of(input);
}

}  // namespace tessera::internal
