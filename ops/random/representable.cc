#include "tessera/ops/random/representable.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace tessera::internal {
namespace {

template <typename Half>
double step_half(double value, int direction) {
  constexpr std::uint16_t kSign = 0x8000;
  if (value == 0) return direction * static_cast<double>(std::bit_cast<Half>(std::uint16_t{1}));
  const std::uint16_t bits = Half(static_cast<float>(value)).bits;
  const int outwards = (bits & kSign) == 0 ? direction : -direction;
  return std::bit_cast<Half>(static_cast<std::uint16_t>(bits + outwards));
}

// The neighbour of a value of `dtype`: the next for a direction of 1, the previous for -1.
double step(double value, int direction, DType dtype) {
  if (dtype == DType::kFloat16) return step_half<Float16>(value, direction);
  if (dtype == DType::kBFloat16) return step_half<BFloat16>(value, direction);
  const double target = direction * std::numeric_limits<double>::infinity();
  if (dtype == DType::kFloat64) return std::nextafter(value, target);
  return std::nextafter(static_cast<float>(value), static_cast<float>(target));
}

long double exact(Scalar number) {
  return number.is_floating_point() ? static_cast<long double>(number.to<double>())
                                    : static_cast<long double>(number.to<std::int64_t>());
}

}  // namespace

double nearest_value(Scalar number, DType dtype) {
  return visit_dtype(dtype, [&]<typename T>(T) { return static_cast<double>(number.to<T>()); });
}

double value_before(Scalar number, DType dtype) {
  return step(nearest_value(number, dtype), -1, dtype);
}

double value_at_least(Scalar number, DType dtype) {
  const double nearest = nearest_value(number, dtype);
  return nearest < exact(number) ? step(nearest, 1, dtype) : nearest;
}

double value_at_most(Scalar number, DType dtype) {
  const double nearest = nearest_value(number, dtype);
  return nearest > exact(number) ? step(nearest, -1, dtype) : nearest;
}

std::int64_t largest_consecutive_integer(DType dtype) {
  if (dtype == DType::kFloat16) return 1 << 11;
  if (dtype == DType::kBFloat16) return 1 << 8;
  return std::int64_t{1} << (dtype == DType::kFloat32 ? std::numeric_limits<float>::digits
                                                      : std::numeric_limits<double>::digits);
}

}  // namespace tessera::internal
