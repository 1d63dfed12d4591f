#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/random/draw.h"
#include "tessera/ops/random/normal.gen.h"

namespace tessera::internal {

void normal_inplace_kernel(const Tensor& input, double mean, double std,
                           const std::optional<Generator>& generator) {
  check_real_dtype(input.dtype(), "input");
  check(std >= 0, "std must not be negative, got ", std);
  if (input.dtype() == DType::kFloat64) {
    draw(input, Normal<double>{.mean = mean, .deviation = std}, generator);
  } else {
    draw(input,
         Normal<float>{.mean = static_cast<float>(mean), .deviation = static_cast<float>(std)},
         generator);
  }
}

Tensor randn_kernel(IntList size, const std::optional<Generator>& generator,
                    std::optional<DType> dtype, std::optional<Device> device, bool requires_grad) {
  const TensorOptions options = resolve_options(dtype, device);
  check_real_dtype(options.dtype, "dtype");
  Tensor result = with_requires_grad(allocate(size, options), requires_grad);
  normal_inplace_kernel(result, 0, 1, generator);
  return result;
}

Tensor randn_like_kernel(const Tensor& input, const std::optional<Generator>& generator,
                         std::optional<DType> dtype, std::optional<Device> device,
                         bool requires_grad, MemoryFormat memory_format) {
  const TensorOptions options = resolve_options(dtype, device, input.options());
  check_real_dtype(options.dtype, dtype ? "dtype" : "input");
  Tensor result =
      with_requires_grad(allocate_in_format(input, memory_format, options), requires_grad);
  normal_inplace_kernel(result, 0, 1, generator);
  return result;
}

}  // namespace tessera::internal
