// Numbers of twice the precision, as an unevaluated sum of two floats.

#pragma once

#include "tessera/core/math/approximation.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <FloatVector V>
struct Wide {
  V high;
  V low;  // far smaller than `high`
};

// a + b without rounding. `a` is zero, or its exponent is at least that of `b`.
template <FloatVector V>
TESSERA_INLINE Wide<V> exact_sum(V a, Like<V> b) {
  const V sum = a + b;
  return {sum, b - (sum - a)};
}

// x as two parts with half of the bits each (Veltkamp's splitting).
template <FloatVector V>
TESSERA_INLINE Wide<V> split(V x) {
  const V scaled = x * ((1 << (Format<V>::kFractionBits / 2 + 1)) + 1);
  const V high = scaled - (scaled - x);
  return {high, x - high};
}

// a * b without rounding, unless something nears overflow or underflow.
template <FloatVector V>
TESSERA_INLINE Wide<V> exact_product(V a, Like<V> b) {
  const V product = a * b;
  if constexpr (kHasFma) {
    return {product, fma(a, b, -product)};
  } else {
    const auto [a1, a0] = split(a);
    const auto [b1, b0] = split(b);
    return {product, a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0};
  }
}

// As with exact_sum, the larger comes first.
template <FloatVector V>
TESSERA_INLINE Wide<V> operator+(Wide<V> a, Wide<V> b) {
  const auto [high, low] = exact_sum(a.high, b.high);
  return {high, low + (a.low + b.low)};
}

template <FloatVector V>
TESSERA_INLINE Wide<V> operator*(Wide<V> a, Wide<V> b) {
  const auto [high, low] = exact_product(a.high, b.high);
  return {high, fma(a.high, b.low, fma(a.low, b.high, low))};
}

template <FloatVector V>
TESSERA_INLINE Wide<V> operator/(V a, Wide<V> b) {
  const V quotient = a / b.high;
  const auto [high, low] = exact_product(quotient, b.high);
  return {quotient, fma(-quotient, b.low, a - high - low) / b.high};
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
