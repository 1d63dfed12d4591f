#include <algorithm>

#include "tessera/ops/view.h"
#include "tessera/ops/view/slicing.h"
#include "tessera/ops/view/unflatten.gen.h"

namespace tessera::internal {

Tensor unflatten_composite(const Tensor& input, std::int64_t dim, IntList sizes) {
  const std::int64_t d = dim_to_cut(input, dim);
  check(!sizes.empty(), "sizes must not be empty");
  // The -1 follows from this dimension alone, so it is known even if another is empty.
  DimVector parts = to_dims(sizes);
  auto* const unknown = std::ranges::find(parts, -1);
  if (unknown != parts.end()) *unknown = 1;
  check(std::ranges::min(parts) >= 0, "sizes may have one -1 and no other negative size, got ",
        sizes);
  if (unknown != parts.end()) {
    const std::int64_t known = checked_numel(parts);
    check(known != 0, "sizes must not have both 0 and -1, which could be any size, got ", sizes);
    *unknown = input.size(d) / known;
  }
  check(checked_numel(parts) == input.size(d), "sizes must multiply to ", input.size(d), ", dim ",
        dim, " of shape ", input.sizes(), ", got ", sizes);

  DimVector shape = to_dims(input.sizes());
  shape.insert(shape.erase(shape.begin() + d), parts.begin(), parts.end());
  return view(input, shape);
}

}  // namespace tessera::internal
