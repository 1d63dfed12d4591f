// The tangent: with |x| = q pi/2 + r as in trigonometric.h, it is sin(r) / cos(r) for an even q and
// -cos(r) / sin(r) for an odd one.

#pragma once

#include "tessera/core/math/trigonometric.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Out of line, so that the loop keeps its registers.
template <FloatVector V>
[[gnu::noinline, gnu::cold]] V tan_of_large_angle(V x) {
  return sin(x) / cos(x);
}

template <FloatVector V>
TESSERA_INLINE V tan(V x) {
  using Reduction = HalfPi<typename V::Element>;
  constexpr double kTwoOverPi = 0.6366197723675814;
  const V angle = abs(x);
  const V quadrant = fma(angle, kTwoOverPi, Format<V>::kIntegerBase);
  const V q = quadrant - Format<V>::kIntegerBase;
  V r = angle;
#pragma GCC unroll 4
  for (const auto part : Reduction::kParts) r = fma(q, -part, r);

  const V z = r * r;
  const V sine = fma(r * z, polynomial(z, CoefficientsOf<V>::kSin), r);
  const V cosine = fma(z, polynomial(z, CoefficientsOf<V>::kCos), 1);
  const auto even = (to_bits(quadrant) & 1) == 0;
  const V result = select(even, sine, -cosine) / select(even, cosine, sine) * copysign(V(1), x);

  const auto large = angle > Reduction::kMaxAngle;
  if (any(large)) [[unlikely]] {
    return select(large, tan_of_large_angle(x), result);
  }
  return result;
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
