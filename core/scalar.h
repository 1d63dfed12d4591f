// A number passed to an operator: a bool, an integer or a real, as in Python.

#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

#include "tessera/core/dtype.h"

namespace tessera {

class Scalar {
 public:
  constexpr Scalar() = default;

  // NOLINTBEGIN(google-explicit-constructor): stands for any number in a signature.
  template <typename T>
    requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : integer_(static_cast<std::int64_t>(value)),
        dtype_(std::is_same_v<T, bool> ? DType::kBool : DType::kInt64) {}

  template <typename T>
    requires std::is_floating_point_v<T> || std::is_same_v<T, Float16> ||
                 std::is_same_v<T, BFloat16>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), dtype_(DType::kFloat64) {}
  // NOLINTEND(google-explicit-constructor)

  // kBool, kInt64 or kFloat64.
  constexpr DType dtype() const { return dtype_; }
  constexpr bool is_floating_point() const { return dtype_ == DType::kFloat64; }

  // Whether a `dtype` can hold this number without overflow. Rounding does not count, and as in
  // PyTorch, uint8 also takes the integers from -255 to -1, which wrap.
  bool fits(DType dtype) const;

  // The number, converted as by static_cast.
  template <Element T>
  [[gnu::always_inline]] constexpr T to() const {
    using Via = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    return T(is_floating_point() ? static_cast<Via>(real_) : static_cast<Via>(integer_));
  }

  // Compares values, so 2 equals 2.0.
  friend constexpr bool operator==(Scalar a, Scalar b) {
    return a.is_floating_point() || b.is_floating_point() ? a.to<double>() == b.to<double>()
                                                          : a.integer_ == b.integer_;
  }

  friend std::ostream& operator<<(std::ostream& stream, Scalar scalar);

 private:
  union {
    std::int64_t integer_ = 0;
    double real_;
  };
  DType dtype_ = DType::kInt64;
};

// The shortest text that reads back as the same number.
std::string to_string(Scalar scalar);

}  // namespace tessera
