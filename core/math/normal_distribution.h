// The density and the distribution function of the standard normal distribution, and erfc.
//
// The first two are exp(-x^2 / 2) times something simple, and have no branch, so a formula that
// uses both computes the exponential once. Unlike (1 + erf(x / sqrt(2))) / 2, the lower tail keeps
// its relative accuracy. Values below the smallest normal number may become zero.

#pragma once

#include "tessera/core/math/approximation.h"
#include "tessera/core/math/exponential.h"
#include "tessera/core/math/wide.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// |x|, but no more than the point at which `gaussian` has just become zero.
template <FloatVector V>
TESSERA_INLINE V gaussian_argument(V x) {
  return min(V(kIsSingle<V> ? 13.27 : 37.66), abs(x));
}

// factor * exp(-a^2 / 2). It works in base 2, which is cheaper than `exp` and costs only a rounding
// of the size that squaring has made already.
template <FloatVector V>
TESSERA_INLINE V gaussian(V a, Like<V> factor) {
  const V exponent = a * a * (-0.5 * kLog2E);
  const V n = round(exponent);
  const V f = exponent - n;
  return fma(f, polynomial(f, CoefficientsOf<V>::kExp2), 1) * (power_of_two(n) * factor);
}

template <FloatVector V>
TESSERA_INLINE V normal_pdf(V x) {
  constexpr double kOneOverSqrtTwoPi = 0.3989422804014327;
  return gaussian(gaussian_argument(x), kOneOverSqrtTwoPi);
}

// normal_cdf(-|x|).
template <FloatVector V>
TESSERA_INLINE V normal_tail(V x) {
  using C = CoefficientsOf<V>;
  const V a = gaussian_argument(x);
  return gaussian(a, polynomial(a, C::kNormalTail) / polynomial(a, C::kNormalTailDenominator));
}

template <FloatVector V>
TESSERA_INLINE V normal_cdf(V x) {
  const V tail = normal_tail(x);
  return select(x < 0, tail, 1 - tail);
}

// This is 2 normal_cdf(-x sqrt(2)), but without the rounding of the square, which the exponential
// would magnify, and down to the subnormal numbers.
template <FloatVector V>
TESSERA_INLINE V erfc(V x) {
  using C = CoefficientsOf<V>;
  const V a = min(V(kIsSingle<V> ? 10.1 : 27.3), abs(x));
  const auto [square, lost] = exact_product(a, a);
  const V ratio = polynomial(a, C::kErfc) / polynomial(a, C::kErfcDenominator);
  const V tail = fma(-lost, ratio, ratio) * exp_nonpositive(-square);
  return select(x < 0, 2 - tail, tail);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
