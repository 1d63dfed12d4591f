// The natural logarithm: log(x) = n log(2) + log(m), where x = 2^n m and m is near 1. With
// s = (m - 1) / (m + 1), log(m) is an odd series in s that converges fast.

#pragma once

#include "tessera/core/math/approximation.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// x = 2^exponent * mantissa, with a mantissa in [sqrt(1/2), sqrt(2)).
template <FloatVector V>
struct LogParts {
  V exponent;
  V mantissa;
};

// For positive normal numbers.
template <FloatVector V>
TESSERA_INLINE LogParts<V> normal_log_parts(V x) {
  using F = Format<V>;
  const auto least_mantissa = to_bits(V(0.7071067811865476));
  // This carries into the exponent field exactly when the fraction reaches sqrt(2).
  const auto bits = to_bits(x) + (to_bits(V(1)) - least_mantissa);
  const auto fraction = bits & ((typename F::Bits{1} << F::kFractionBits) - 1);
  const V biased = from_bits<V>((bits >> F::kFractionBits) | to_bits(V(F::kIntegerBase)));
  return {biased - (F::kIntegerBase + F::kExponentBias), from_bits<V>(fraction + least_mantissa)};
}

// For positive finite numbers.
template <FloatVector V>
TESSERA_INLINE LogParts<V> log_parts(V x) {
  const auto subnormal = x < Format<V>::kMinNormal;
  const auto [n, m] = normal_log_parts(x * select(subnormal, V(0x1p64), 1));
  return {n - select(subnormal, V(64), 0), m};
}

template <FloatVector V>
TESSERA_INLINE V log_from_parts(LogParts<V> parts) {
  const V f = parts.mantissa - 1;
  const V s = f / (parts.mantissa + 1);
  const V z = s * s;
  // 2s = f - s f, and f is exact, so the rounding of s reaches only the smaller term.
  const V log_mantissa = fma(-s, fma(-z, polynomial(z, CoefficientsOf<V>::kLog), f), f);
  return fma(parts.exponent, Format<V>::kLn2High,
             fma(parts.exponent, Format<V>::kLn2Low, log_mantissa));
}

// The logarithm of zero, infinity, NaN or a negative number.
template <FloatVector V>
TESSERA_INLINE V log_of_special(V x) {
  return select(x == 0, -kInfinity, select(x < 0, kNan, x));
}

template <FloatVector V>
TESSERA_INLINE V log(V x) {
  if (all((x >= Format<V>::kMinNormal) & (x < kInfinity))) [[likely]] {
    return log_from_parts(normal_log_parts(x));
  }
  return select((x > 0) & (x < kInfinity), log_from_parts(log_parts(x)), log_of_special(x));
}

template <FloatVector V>
TESSERA_INLINE V log1p(V x) {
  const V sum = 1 + x;
  const V lost = x - (sum - 1);  // log(sum + lost) = log(sum) + lost / sum, to first order
  const V result = copysign(log_from_parts(normal_log_parts(sum)) + lost / sum, x);
  const auto ordinary = (sum > 0) & (sum < kInfinity);
  if (all(ordinary)) [[likely]]
    return result;
  return select(ordinary, result, log_of_special(sum));
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
