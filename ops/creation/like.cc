#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/creation/like.gen.h"

namespace tessera::internal {

Tensor empty_like_kernel(const Tensor& input, std::optional<DType> dtype,
                         std::optional<Device> device, bool requires_grad,
                         MemoryFormat memory_format) {
  const TensorOptions options = resolve_options(dtype, device, input.options());
  return with_requires_grad(allocate_in_format(input, memory_format, options), requires_grad);
}

Tensor full_like_kernel(const Tensor& input, Scalar fill_value, std::optional<DType> dtype,
                        std::optional<Device> device, bool requires_grad,
                        MemoryFormat memory_format) {
  check_fits(fill_value, dtype.value_or(input.dtype()), "fill_value");
  Tensor result = empty_like_kernel(input, dtype, device, requires_grad, memory_format);
  fill_elements(result, fill_value);
  return result;
}

Tensor zeros_like_kernel(const Tensor& input, std::optional<DType> dtype,
                         std::optional<Device> device, bool requires_grad,
                         MemoryFormat memory_format) {
  return full_like_kernel(input, 0, dtype, device, requires_grad, memory_format);
}

Tensor ones_like_kernel(const Tensor& input, std::optional<DType> dtype,
                        std::optional<Device> device, bool requires_grad,
                        MemoryFormat memory_format) {
  return full_like_kernel(input, 1, dtype, device, requires_grad, memory_format);
}

}  // namespace tessera::internal
