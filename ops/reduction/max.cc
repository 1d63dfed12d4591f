// max and min of one tensor.

#include <utility>

#include "tessera/ops/reduction/locate.h"
#include "tessera/ops/reduction/max.gen.h"

namespace tessera::internal {
namespace {

Tensor extreme_of(const Tensor& input, Extreme which) {
  const ReducedShape shape(input.sizes());
  check_has_extreme(shape);
  return reduce_to_extreme(input, shape, which, input.dtype());
}

}  // namespace

Tensor max_kernel(const Tensor& input) { return extreme_of(input, Extreme::kLargest); }

Tensor min_kernel(const Tensor& input) { return extreme_of(input, Extreme::kSmallest); }

MaxResult max_kernel(const Tensor& input, std::int64_t dim, bool keepdim) {
  auto [values, indices] = locate_extremes(input, dim, keepdim, Extreme::kLargest);
  return {std::move(values), std::move(indices)};
}

MinResult min_kernel(const Tensor& input, std::int64_t dim, bool keepdim) {
  auto [values, indices] = locate_extremes(input, dim, keepdim, Extreme::kSmallest);
  return {std::move(values), std::move(indices)};
}

}  // namespace tessera::internal
