// asin, acos, atan and atan2. Each reflects its angle into a short range next to zero, where the
// function is an odd series, and then adds back a whole number of quarter turns.

#pragma once

#include "tessera/core/math/inverse_coefficients.h"
#include "tessera/core/math/trigonometric.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// angle + count * pi/2, for a count of 0, 1 or 2.
template <FloatVector V>
TESSERA_INLINE V add_quarter_turns(V angle, Like<V> count) {
  using Turn = HalfPi<typename V::Element, true>;
  return fma(count, Turn::kParts[0], fma(count, Turn::kParts[1], angle));
}

// asin|x|, or where `steep`, acos|x| = 2 asin(sqrt((1 - |x|) / 2)).
template <FloatVector V>
TESSERA_INLINE V reduced_asin(V x, typename V::Mask steep) {
  const V z = select(steep, fma(abs(x), -0.5, 0.5), x * x);
  const V s = select(steep, 2 * sqrt(z), abs(x));
  return fma(s * z, polynomial(z, InverseCoefficients<typename V::Element>::kAsin), s);
}

template <FloatVector V>
TESSERA_INLINE V asin(V x) {
  const auto steep = abs(x) > 0.5;
  const V angle = reduced_asin(x, steep);
  return copysign(select(steep, add_quarter_turns(-angle, 1), angle), x);
}

template <FloatVector V>
TESSERA_INLINE V acos(V x) {
  const auto steep = abs(x) > 0.5;
  const V angle = copysign(reduced_asin(x, steep), x);
  return add_quarter_turns(select(steep, angle, -angle), select(steep, 1 - copysign(V(1), x), 1));
}

// atan(t) for t in [0, 1].
template <FloatVector V>
TESSERA_INLINE V reduced_atan(V t) {
  using C = InverseCoefficients<typename V::Element>;
  const V z = t * t;
  if constexpr (kIsSingle<V>) {
    return fma(t * z, polynomial(z, C::kAtan), t);
  } else {  // a polynomial would need twenty terms
    return fma(t * z, polynomial(z, C::kAtan) / polynomial(z, C::kAtanDenominator), t);
  }
}

template <FloatVector V>
TESSERA_INLINE V atan(V x) {
  const V slope = abs(x);
  const V angle = reduced_atan(min(V(1), slope) / max(V(1), slope));
  return copysign(select(slope > 1, add_quarter_turns(-angle, 1), angle), x);
}

// The angle of the point (x, y), in [-pi, pi].
template <FloatVector V>
TESSERA_INLINE V atan2(V y, Like<V> x) {
  const V rise = abs(y);
  const V run = abs(x);
  const auto steep = rise > run;
  const auto left = copysign(V(1), x) < 0;  // includes -0
  const V slope = select(steep, run, rise) / select(steep, rise, run);
  // C takes 0 / 0 as 0, and inf / inf as 1.
  const V angle = reduced_atan(select(rise == run, select(run == 0, 0, V(1)), slope));
  const V turns = select(steep, 1, select(left, V(2), 0));
  return copysign(add_quarter_turns(select(steep ^ left, -angle, angle), turns), y);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
