#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/creation/full.gen.h"

namespace tessera::internal {
namespace {

Tensor filled(IntList size, Scalar value, TensorOptions options, bool requires_grad) {
  Tensor result = with_requires_grad(allocate(size, options), requires_grad);
  fill_elements(result, value);
  return result;
}

}  // namespace

Tensor zeros_kernel(IntList size, std::optional<DType> dtype, std::optional<Device> device,
                    bool requires_grad) {
  return filled(size, 0, resolve_options(dtype, device), requires_grad);
}

Tensor ones_kernel(IntList size, std::optional<DType> dtype, std::optional<Device> device,
                   bool requires_grad) {
  return filled(size, 1, resolve_options(dtype, device), requires_grad);
}

Tensor full_kernel(IntList size, Scalar fill_value, std::optional<DType> dtype,
                   std::optional<Device> device, bool requires_grad) {
  const DType inferred = fill_value.is_floating_point() ? DType::kFloat32 : fill_value.dtype();
  const TensorOptions options = resolve_options(dtype, device, {.dtype = inferred});
  check_fits(fill_value, options.dtype, "fill_value");
  return filled(size, fill_value, options, requires_grad);
}

}  // namespace tessera::internal
