#include <cmath>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/random/draw.h"
#include "tessera/ops/random/representable.h"
#include "tessera/ops/random/uniform.gen.h"

namespace tessera::internal {
namespace {

template <typename T>
Uniform<T> uniform_over(double from, double to, DType dtype) {
  const T width = static_cast<T>(to) - static_cast<T>(from);
  check(std::isfinite(width), "to - from must fit in ", dtype, ", got ", to, " - ", from);
  double lowest = value_at_least(from, dtype);
  double highest = value_before(to, dtype);
  if (lowest > highest) lowest = highest = nearest_value(from, dtype);
  return {.from = static_cast<T>(from),
          .width = width,
          .lowest = static_cast<T>(lowest),
          .highest = static_cast<T>(highest)};
}

void check_bound(double bound, DType dtype, std::string_view name) {
  check(std::isfinite(bound), name, " must be finite, got ", bound);
  check_fits(bound, dtype, name);
}

}  // namespace

void uniform_inplace_kernel(const Tensor& input, double from, double to,
                            const std::optional<Generator>& generator) {
  const DType dtype = input.dtype();
  check_real_dtype(dtype, "input");
  check_bound(from, dtype, "from");
  check_bound(to, dtype, "to");
  check(from <= to, "from must not be greater than to, got ", from, " and ", to);
  if (dtype == DType::kFloat64) {
    draw(input, uniform_over<double>(from, to, dtype), generator);
  } else {
    draw(input, uniform_over<float>(from, to, dtype), generator);
  }
}

Tensor rand_kernel(IntList size, const std::optional<Generator>& generator,
                   std::optional<DType> dtype, std::optional<Device> device, bool requires_grad) {
  const TensorOptions options = resolve_options(dtype, device);
  check_real_dtype(options.dtype, "dtype");
  Tensor result = with_requires_grad(allocate(size, options), requires_grad);
  uniform_inplace_kernel(result, 0, 1, generator);
  return result;
}

Tensor rand_like_kernel(const Tensor& input, const std::optional<Generator>& generator,
                        std::optional<DType> dtype, std::optional<Device> device,
                        bool requires_grad, MemoryFormat memory_format) {
  const TensorOptions options = resolve_options(dtype, device, input.options());
  check_real_dtype(options.dtype, dtype ? "dtype" : "input");
  Tensor result =
      with_requires_grad(allocate_in_format(input, memory_format, options), requires_grad);
  uniform_inplace_kernel(result, 0, 1, generator);
  return result;
}

}  // namespace tessera::internal
