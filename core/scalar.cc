#include "tessera/core/scalar.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <ostream>

namespace tessera {

bool Scalar::fits(DType dtype) const {
  return internal::visit_dtype(dtype, [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      // As in PyTorch, uint8 takes a negative integer as its two's complement, so that -1 sets
      // every bit and a factor of -3 subtracts.
      const std::int64_t lowest = Limits::is_signed ? Limits::min() : -std::int64_t{Limits::max()};
      if (!is_floating_point()) return integer_ >= lowest && integer_ <= Limits::max();
      return std::trunc(real_) >= static_cast<double>(Limits::min()) &&
             real_ < std::ldexp(1.0, Limits::digits);
    } else {
      return std::isfinite(static_cast<double>(to<T>())) || !std::isfinite(to<double>());
    }
  });
}

std::string to_string(Scalar scalar) {
  if (scalar.dtype() == DType::kBool) return scalar.to<bool>() ? "true" : "false";
  if (!scalar.is_floating_point()) return std::to_string(scalar.to<std::int64_t>());
  if (std::isnan(scalar.to<double>())) return "nan";  // its sign is an accident of the kernel
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), scalar.to<double>()).ptr};
}

std::ostream& operator<<(std::ostream& stream, Scalar scalar) {
  return stream << to_string(scalar);
}

}  // namespace tessera
