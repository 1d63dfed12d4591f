// Functions built on exp(x) = 2^n exp(r), where n is the integer nearest to x / log(2).

#pragma once

#include "tessera/core/math/approximation.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// exp(x) = 2^exponent * (1 + fraction).
template <FloatVector V>
struct ExpParts {
  V exponent;
  V fraction;
};

template <FloatVector V>
TESSERA_INLINE ExpParts<V> exp_parts(V x) {
  const V n = round(x * kLog2E);
  const V r = fma(n, -Format<V>::kLn2Low, fma(n, -Format<V>::kLn2High, x));
  return {n, fma(r * r, polynomial(r, CoefficientsOf<V>::kExpm1), r)};
}

// Beyond this, exp(x) is infinite and exp(-x) is zero.
template <FloatVector V>
inline constexpr double kExpRange = kIsSingle<V> ? 104 : 746;

// exp(x) for x <= 0. It cannot overflow, so it needs no branch.
template <FloatVector V>
TESSERA_INLINE V exp_nonpositive(V x) {
  const auto [n, fraction] = exp_parts(max(V(-kExpRange<V>), x));
  const V scale = power_of_two<64>(n);  // normal even where the result is not
  return fma(fraction, scale, scale) * 0x1p-64;
}

template <FloatVector V>
TESSERA_INLINE V expm1(V x) {
  // The result is -1 below the first bound, and infinite from the second.
  const auto [n, fraction] = exp_parts(clamp(x, -40, kIsSingle<V> ? 89 : 710));
  const V half_scale = power_of_two<-1>(n);  // 2^n overflows a little before the result does
  const V result = fma(fraction, half_scale, half_scale - 0.5) * 2;
  return select(abs(x) < 0x1p-60, x, result);  // keeps -0 and the last bit of a subnormal
}

// 1 / (1 + exp(-x)).
template <FloatVector V>
TESSERA_INLINE V sigmoid(V x) {
  const V e = exp_nonpositive(-abs(x));
  return select(x < 0, e, 1) / (1 + e);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
