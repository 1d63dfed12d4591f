// amax and amin.

#include "tessera/ops/reduction/amax.gen.h"
#include "tessera/ops/reduction/extremes.h"

namespace tessera::internal {
namespace {

Tensor extreme_over(const Tensor& input, IntList dim, bool keepdim, Extreme which) {
  const ReducedShape shape(input.sizes(), dim, keepdim);
  check_has_extreme(shape);
  return reduce_to_extreme(input, shape, which, input.dtype());
}

}  // namespace

Tensor amax_kernel(const Tensor& input, IntList dim, bool keepdim) {
  return extreme_over(input, dim, keepdim, Extreme::kLargest);
}

Tensor amin_kernel(const Tensor& input, IntList dim, bool keepdim) {
  return extreme_over(input, dim, keepdim, Extreme::kSmallest);
}

}  // namespace tessera::internal
