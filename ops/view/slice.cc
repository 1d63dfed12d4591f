#include <algorithm>

#include "tessera/ops/view/layout.h"
#include "tessera/ops/view/slice.gen.h"
#include "tessera/ops/view/slicing.h"

namespace tessera::internal {

Tensor select_kernel(const Tensor& input, std::int64_t dim, std::int64_t index) {
  const std::int64_t d = dim_to_cut(input, dim);
  const std::int64_t size = input.size(d);
  check(index >= -size && index < size, "index must be in [", -size, ", ", size, ") for dim ", dim,
        " of shape ", input.sizes(), ", got ", index);
  ViewLayout layout(input);
  layout.skip(d, index < 0 ? index + size : index);
  layout.erase(d);
  return layout.view_of(input);
}

Tensor slice_kernel(const Tensor& input, std::int64_t dim, std::optional<std::int64_t> start,
                    std::optional<std::int64_t> end, std::int64_t step) {
  const std::int64_t d = dim_to_cut(input, dim);
  check(step > 0, "step must be positive, got ", step);
  const std::int64_t size = input.size(d);
  const auto resolve = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const std::int64_t first = resolve(start.value_or(0));
  const std::int64_t span = resolve(end.value_or(size)) - first;
  ViewLayout layout(input);
  layout.skip(d, first);
  layout.sizes[d] = span > 0 ? (span - 1) / step + 1 : 0;
  if (step <= size) layout.spread(d, step);  // a longer step is never taken
  return layout.view_of(input);
}

}  // namespace tessera::internal
