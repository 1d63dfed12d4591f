#include <cstdint>
#include <limits>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/random/draw.h"
#include "tessera/ops/random/randint.gen.h"
#include "tessera/ops/random/representable.h"

namespace tessera::internal {
namespace {

// Both included.
struct Bounds {
  std::int64_t first;
  std::int64_t last;
};

void check_holds(DType dtype, std::int64_t value, std::string_view name) {
  const bool is_unsigned = dtype == DType::kBool || dtype == DType::kUInt8;
  check(Scalar(value).fits(dtype) && (value >= 0 || !is_unsigned) &&
            (value <= 1 || dtype != DType::kBool),
        name, " must fit in ", dtype, ", got ", value);
}

// Moves the bounds inwards to values that `dtype` has, so that rounding cannot pass them.
Bounds representable_bounds(Bounds bounds, DType dtype) {
  const std::int64_t limit = largest_consecutive_integer(dtype);
  if (bounds.first >= -limit && bounds.last <= limit) return bounds;
  const double first = value_at_least(bounds.first, dtype);
  const double last = value_at_most(bounds.last, dtype);
  check(first <= last, "[low, high) must include a value of ", dtype, ", got [", bounds.first, ", ",
        bounds.last + 1, ")");
  warn("randint: ", dtype, " lacks some integers beyond ", limit, ", so the values in [",
       bounds.first, ", ", bounds.last + 1, ") are not equally likely");
  return {.first = static_cast<std::int64_t>(first), .last = static_cast<std::int64_t>(last)};
}

}  // namespace

Tensor randint_kernel(std::int64_t low, std::int64_t high, IntList size,
                      const std::optional<Generator>& generator, std::optional<DType> dtype,
                      std::optional<Device> device, bool requires_grad) {
  const TensorOptions options = resolve_options(dtype, device, {.dtype = DType::kInt64});
  check(low < high, "low must be less than high, got ", low, " and ", high);
  Bounds bounds = {.first = low, .last = high - 1};
  check_holds(options.dtype, bounds.first, "low");
  check_holds(options.dtype, bounds.last, "high - 1");
  if (is_floating_point(options.dtype)) bounds = representable_bounds(bounds, options.dtype);

  Tensor result = with_requires_grad(allocate(size, options), requires_grad);
  const std::uint64_t range =
      static_cast<std::uint64_t>(bounds.last) - static_cast<std::uint64_t>(bounds.first) + 1;
  if (range <= std::numeric_limits<std::uint32_t>::max()) {
    draw(result, Integers<2>{.low = bounds.first, .range = range}, generator);
  } else {
    draw(result, Integers<4>{.low = bounds.first, .range = range}, generator);
  }
  return result;
}

Tensor randint_kernel(std::int64_t high, IntList size, const std::optional<Generator>& generator,
                      std::optional<DType> dtype, std::optional<Device> device,
                      bool requires_grad) {
  return randint_kernel(0, high, size, generator, dtype, device, requires_grad);
}

}  // namespace tessera::internal
