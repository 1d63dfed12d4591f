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
  V counter;  // a float whose low bits are the exponent field of 2^(exponent + kOffset)
};

template <int kOffset = 0, FloatVector V>
TESSERA_INLINE ExpParts<V> exp_parts(V x) {
  using F = Format<V>;
  // A sum with this is an integer.
  constexpr double kRounder = 1.5 * F::kIntegerBase + F::kExponentBias + kOffset;
  const V counter = fma(x, kLog2E, kRounder);
  const V n = counter - kRounder;
  const V r = fma(n, -F::kLn2Low, fma(n, -F::kLn2High, x));
  return {n, fma(r * r, polynomial(r, CoefficientsOf<V>::kExpm1), r), counter};
}

// Beyond this, exp(x) is infinite and exp(-x) is zero.
template <FloatVector V>
inline constexpr double kExpRange = kIsSingle<V> ? 104 : 746;

// Intel's processors take some 150 cycles over a product that underflows, even to zero, and masked
// scores ask for exp(-inf) all the time. So the functions below get that zero by other means. At
// this x, 2^(n + 64) is itself zero.
template <FloatVector V>
inline constexpr double kExpFloor = -(Format<V>::kExponentBias + 64) / kLog2E;

#ifdef __AVX512F__
// exp(x) for x up to kExpRange, with the instruction that scales by any power of two.
template <FloatVector V>
TESSERA_INLINE V exp_by_scaling(V x) {
  const auto [n, fraction, counter] = exp_parts(x);
  const V floor = -kExpRange<V>;
  if constexpr (kIsSingle<V>) {
    const __mmask16 kept = _mm512_cmp_ps_mask(x.raw, floor.raw, _CMP_NLT_UQ);
    return V(_mm512_maskz_scalef_ps(kept, (fraction + 1).raw, n.raw));
  } else {
    const __mmask8 kept = _mm512_cmp_pd_mask(x.raw, floor.raw, _CMP_NLT_UQ);
    return V(_mm512_maskz_scalef_pd(kept, (fraction + 1).raw, n.raw));
  }
}
#endif

// exp(x) for x <= 0.
template <FloatVector V>
TESSERA_INLINE V exp_nonpositive(V x) {
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) return exp_by_scaling(x);
#endif
  const auto [n, fraction, counter] = exp_parts<64>(max(V(kExpFloor<V>), x));
  const V scale = power_from(counter);  // normal even where the result is not
  return fma(fraction, scale, scale) * 0x1p-64;
}

template <FloatVector V>
TESSERA_INLINE V exp(V x) {
  x = min(V(kExpRange<V>), x);
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) return exp_by_scaling(x);
#endif
  const auto [n, fraction, counter] = exp_parts(max(V(kExpFloor<V>), x));
  const V shift = copysign(V(64), x);
  const V scale = power_from(counter - shift);
  return fma(fraction, scale, scale) * power_of_two(shift);
}

template <FloatVector V>
TESSERA_INLINE V expm1(V x) {
  // The result is -1 below the first bound, and infinite from the second.
  const auto [n, fraction, counter] = exp_parts<-1>(clamp(x, -40, kIsSingle<V> ? 89 : 710));
  const V half_scale = power_from(counter);  // 2^n overflows a little before the result does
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
