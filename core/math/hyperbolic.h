// The hyperbolic sine and cosine. They stay finite a little longer than exp(|x|) does, so they work
// with a quarter of it.

#pragma once

#include "tessera/core/math/exponential.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// (exp(|x|) + offset) / 4.
template <FloatVector V>
TESSERA_INLINE V quarter_exp(V x, double offset) {
  constexpr double kPastOverflow = kIsSingle<V> ? 89.5 : 710.6;
  const auto [n, fraction, counter] = exp_parts<-2>(min(V(kPastOverflow), abs(x)));
  const V scale = power_from(counter);
  return fma(fraction, scale, scale + offset / 4);
}

// With e = exp(|x|), this is ((e - 1) + (e - 1) / e) / 2, in which nothing cancels.
template <FloatVector V>
TESSERA_INLINE V sinh(V x) {
  const V less_one = quarter_exp(x, -1);
  const V magnitude = fma(less_one, 2, 0.5 * (less_one / (less_one + 0.25)));
  return select(abs(x) < 0x1p-60, x, copysign(magnitude, x));  // a quarter may be subnormal
}

template <FloatVector V>
TESSERA_INLINE V cosh(V x) {
  const V quarter = quarter_exp(x, 0);
  return fma(quarter, 2, 0.125 / quarter);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
