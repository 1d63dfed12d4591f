// The functions of transcendental.h in CUDA, on the device's math library. Freestanding, like
// cuda_lane.h.

#pragma once

#include "tessera/core/math/vocabulary.h"
// After the vocabulary, which names the namespace.
#include "tessera/core/math/coefficients.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

#define TESSERA_DEVICE_FUNCTION(name, of_float, of_double)                     \
  TESSERA_INLINE Lane<float> name(Lane<float> x) { return ::of_float(x.raw); } \
  TESSERA_INLINE Lane<double> name(Lane<double> x) { return ::of_double(x.raw); }

TESSERA_DEVICE_FUNCTION(exp, expf, exp)
TESSERA_DEVICE_FUNCTION(expm1, expm1f, expm1)
TESSERA_DEVICE_FUNCTION(log, logf, log)
TESSERA_DEVICE_FUNCTION(log1p, log1pf, log1p)
TESSERA_DEVICE_FUNCTION(sin, sinf, sin)
TESSERA_DEVICE_FUNCTION(cos, cosf, cos)
TESSERA_DEVICE_FUNCTION(tanh, tanhf, tanh)
TESSERA_DEVICE_FUNCTION(erf, erff, erf)
TESSERA_DEVICE_FUNCTION(erfc, erfcf, erfc)

#undef TESSERA_DEVICE_FUNCTION

template <Vector V>
TESSERA_INLINE V pow(V x, Like<V> y) {
  return ::pow(x.raw, y.raw);
}

// a / b for a `b` far from both ends of the range. Nearly all quotients are correctly rounded, at
// half the cost of a division, which has to test its operands.
TESSERA_INLINE Lane<float> tame_quotient(Lane<float> a, Lane<float> b) {
#ifdef __CUDA_ARCH__
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(b.raw));
#else
  const float estimate = 1 / b.raw;
#endif
  const Lane<float> rough = a * estimate;
  return fma(fma(-rough, b, a), estimate, rough);
}

TESSERA_INLINE Lane<double> tame_quotient(Lane<double> a, Lane<double> b) { return a / b; }

template <Vector V>
TESSERA_INLINE V sigmoid(V x) {
  const V e = exp(-abs(x));
  return tame_quotient(select(x < 0, e, 1), 1 + e);
}

inline constexpr double kOneOverSqrtTwoPi = 0.3989422804014327;

TESSERA_INLINE Lane<double> normal_pdf(Lane<double> x) {
  return exp(-0.5 * x * x) * kOneOverSqrtTwoPi;
}

TESSERA_INLINE Lane<double> normal_cdf(Lane<double> x) { return ::normcdf(x.raw); }
TESSERA_INLINE Lane<double> normal_tail(Lane<double> x) { return normal_cdf(-abs(x)); }

// In float32 the library's normcdff takes longer than memory does. These follow
// normal_distribution.h instead, and share one exponential.

// |x|, but no more than a point at which `gaussian` has become zero.
TESSERA_INLINE Lane<float> gaussian_argument(Lane<float> x) { return min(Lane<float>(15), abs(x)); }

TESSERA_INLINE Lane<float> gaussian(Lane<float> a) {
  constexpr double kHalfLog2E = 0.7213475204444817;
  return ::exp2f((a * a * -kHalfLog2E).raw);
}

// c[kFirst] + c[kFirst + 1] x + ...
template <const auto& kCoefficients, int kFirst = 0>
TESSERA_INLINE Lane<float> polynomial(Lane<float> x) {
  constexpr float kOwn = kCoefficients[kFirst];
  if constexpr (kFirst + 1 == sizeof(kCoefficients) / sizeof(float)) {
    return kOwn;
  } else {
    return fma(polynomial<kCoefficients, kFirst + 1>(x), x, kOwn);
  }
}

TESSERA_INLINE Lane<float> normal_pdf(Lane<float> x) {
  return gaussian(gaussian_argument(x)) * kOneOverSqrtTwoPi;
}

TESSERA_INLINE Lane<float> normal_tail(Lane<float> x) {
  using C = Coefficients<float>;
  const Lane<float> a = gaussian_argument(x);
  return gaussian(a) *
         tame_quotient(polynomial<C::kNormalTail>(a), polynomial<C::kNormalTailDenominator>(a));
}

TESSERA_INLINE Lane<float> normal_cdf(Lane<float> x) {
  const Lane<float> tail = normal_tail(x);
  return select(x < 0, tail, 1 - tail);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
