// Sine and cosine: |x| = q pi/2 + r for an integer q and |r| <= pi/4, so each is plus or minus the
// sine or cosine of r. Angles too large to reduce that way go to the C library, lane by lane.

#pragma once

#include "tessera/core/math/approximation.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// pi/2 as a sum, and the angle up to which subtracting q times each part leaves r accurate. Without
// a fused multiply-add, all parts but the last are short enough that the products are exact.
template <typename T, bool kFused = kHasFma>
struct HalfPi;

template <>
struct HalfPi<float, true> {
  static constexpr float kParts[] = {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
  static constexpr double kMaxAngle = 0x1p17;
};

template <>
struct HalfPi<float, false> {
  static constexpr float kParts[] = {0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
  static constexpr double kMaxAngle = 0x1p13;
};

template <>
struct HalfPi<double, true> {
  static constexpr double kParts[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                                      -0x1.f1976b7ed8fbcp-110};
  static constexpr double kMaxAngle = 0x1p40;
};

template <>
struct HalfPi<double, false> {
  static constexpr double kParts[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                      0x1.b839a252049c1p-104};
  static constexpr double kMaxAngle = 0x1p20;
};

// sin(angle + kQuarterTurns * pi/2), for an angle in [0, kMaxAngle].
template <int kQuarterTurns, FloatVector V>
TESSERA_INLINE V shifted_sine(V angle) {
  constexpr double kTwoOverPi = 0.6366197723675814;
  constexpr double kBase = Format<V>::kIntegerBase + kQuarterTurns;
  const V quadrant = fma(angle, kTwoOverPi, kBase);  // rounds, and leaves q in the low bits
  const V q = quadrant - kBase;
  V r = angle;
#pragma GCC unroll 4
  for (const auto part : HalfPi<typename V::Element>::kParts) r = fma(q, -part, r);

  const V z = r * r;
  const V sine = fma(r * z, polynomial(z, CoefficientsOf<V>::kSin), r);
  const V cosine = fma(z, polynomial(z, CoefficientsOf<V>::kCos), 1);

  // Bit 0 of the quadrant swaps the two, and bit 1 negates.
  const auto bits = to_bits(quadrant);
  const auto sign = (bits & 2) << (8 * sizeof(typename V::Element) - 2);
  return from_bits<V>(to_bits(select((bits & 1) == 0, sine, cosine)) ^ sign);
}

// Replaces the lanes of `result` whose angle is too large. Out of line, so that the call to the C
// library does not cost the loop its registers.
template <int kQuarterTurns, FloatVector V>
[[gnu::noinline, gnu::cold]] V redo_large_angles(V angle, V result) {
  for (int i = 0; i < V::kLanes; ++i) {
    const double lane = angle[i];
    if (lane > HalfPi<typename V::Element>::kMaxAngle) {
      result.raw[i] = static_cast<typename V::Element>(kQuarterTurns == 0 ? __builtin_sin(lane)
                                                                          : __builtin_cos(lane));
    }
  }
  return result;
}

template <int kQuarterTurns, FloatVector V>
TESSERA_INLINE V shifted_sine_of_magnitude(V x) {
  const V angle = abs(x);
  const V result = shifted_sine<kQuarterTurns>(angle);
  if (any(angle > HalfPi<typename V::Element>::kMaxAngle)) [[unlikely]] {
    return redo_large_angles<kQuarterTurns>(angle, result);
  }
  return result;
}

template <FloatVector V>
TESSERA_INLINE V sin(V x) {
  return from_bits<V>(to_bits(shifted_sine_of_magnitude<0>(x)) ^ (to_bits(x) & to_bits(V(-0.0))));
}

template <FloatVector V>
TESSERA_INLINE V cos(V x) {
  return shifted_sine_of_magnitude<1>(x);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
