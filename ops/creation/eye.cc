#include <algorithm>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/creation/eye.gen.h"
#include "tessera/ops/creation/factory.h"

namespace tessera::internal {

Tensor eye_kernel(std::int64_t n, std::int64_t m, std::optional<DType> dtype,
                  std::optional<Device> device, bool requires_grad) {
  check(n >= 0, "n must not be negative, got ", n);
  check(m >= 0, "m must not be negative, got ", m);
  Tensor result =
      with_requires_grad(allocate_zeros({n, m}, resolve_options(dtype, device)), requires_grad);
  fill_elements(make_alias(result, std::min(n, m), m + 1, 0), 1);
  return result;
}

Tensor eye_kernel(std::int64_t n, std::optional<DType> dtype, std::optional<Device> device,
                  bool requires_grad) {
  return eye_kernel(n, n, dtype, device, requires_grad);
}

}  // namespace tessera::internal
