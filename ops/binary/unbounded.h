// Floats whose exponent is an integer of its own, so that a formula of a few steps can neither
// overflow nor underflow before its end. A functor computes in plain floats, and repeats the
// formula in these only for the lanes in which a step left the range:
//
//   using U = Unbounded<V>;
//   const V product = a * b;
//   const auto sound = is_finite(product) & U::has_all_digits(product);
//   if (all(sound)) return product / c;
//   return select(sound, product / c, (U(a) * U(b) / U(c)).rounded());

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

template <typename V>
class Unbounded {
 public:
  TESSERA_INLINE explicit Unbounded(V x) {
    const auto subnormal = abs(x) < kLeastNormal;
    const Bits bits = to_bits(select(subnormal, x * 0x1p64, x));
    const Bits field = to_bits(math::kInfinity);
    const V mantissa = math::bit_cast<T>((bits & ~field) | to_bits(1));
    mantissa_ = select(is_finite(x) & (x != 0), mantissa, x);
    exponent_ = ((bits & field) >> kFractionBits) - select(subnormal, Bits(kBias + 64), kBias);
  }

  // Whether `x` has not underflowed, and so has all its digits. False for zero and NaN.
  TESSERA_INLINE static typename V::Mask has_all_digits(V x) { return abs(x) >= kLeastNormal; }

  // In [1, 2) in magnitude for a number that has just been converted, unless that is 0, inf or NaN.
  TESSERA_INLINE V mantissa() const { return mantissa_; }

  // Overflows or underflows only here. One power of two could not span the range.
  TESSERA_INLINE V rounded() const {
    const Bits exponent = clamp(exponent_, 2 - (2 * kBias), 2 * kBias);
    const Bits half = exponent >> 1;
    return mantissa_ * power_of_two(half) * power_of_two(exponent - half);
  }

  TESSERA_INLINE Unbounded operator*(Unbounded other) const {
    return {mantissa_ * other.mantissa_, exponent_ + other.exponent_};
  }

  TESSERA_INLINE Unbounded operator/(Unbounded other) const {
    return {mantissa_ / other.mantissa_, exponent_ - other.exponent_};
  }

  TESSERA_INLINE Unbounded operator+(Unbounded other) const {
    const Bits larger = select(other.mantissa_ == 0, exponent_, max(exponent_, other.exponent_));
    const Bits exponent = select(mantissa_ == 0, other.exponent_, larger);
    return {mantissa_at(exponent) + other.mantissa_at(exponent), exponent};
  }

 private:
  using T = typename V::Element;
  using Bits = decltype(math::bit_cast<math::IntFor<T>>(V()));

  static constexpr int kFractionBits = sizeof(T) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(T) == 4 ? 127 : 1023;
  static constexpr double kLeastNormal = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;

  // A term this many binary places below another adds nothing to it.
  static constexpr int kNegligible = 100;

  TESSERA_INLINE Unbounded(V mantissa, Bits exponent) : mantissa_(mantissa), exponent_(exponent) {}

  TESSERA_INLINE static Bits to_bits(V x) { return math::bit_cast<math::IntFor<T>>(x); }

  TESSERA_INLINE static V power_of_two(Bits exponent) {
    return math::bit_cast<T>((exponent + kBias) << kFractionBits);
  }

  TESSERA_INLINE V mantissa_at(Bits exponent) const {
    return mantissa_ * power_of_two(clamp(exponent_ - exponent, -kNegligible, 0));
  }

  V mantissa_;
  Bits exponent_;
};

}  // namespace tessera::internal::functor
