// argmax and argmin.

#include "tessera/core/internal/check.h"
#include "tessera/ops/reduction/argmax.gen.h"
#include "tessera/ops/reduction/locate.h"

namespace tessera::internal {
namespace {

Tensor indices_of(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                  Extreme which) {
  check(input.dtype() != DType::kBool, "input must have a numeric dtype, got bool");
  return indices_of_extremes(input, dim, keepdim, which);
}

}  // namespace

Tensor argmax_kernel(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim) {
  return indices_of(input, dim, keepdim, Extreme::kLargest);
}

Tensor argmin_kernel(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim) {
  return indices_of(input, dim, keepdim, Extreme::kSmallest);
}

}  // namespace tessera::internal
