// The functions of transcendental.h in CUDA, on the device's math library. Freestanding, like
// cuda_lane.h.

#pragma once

#include "tessera/core/math/vocabulary.h"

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
TESSERA_DEVICE_FUNCTION(normal_cdf, normcdff, normcdf)

#undef TESSERA_DEVICE_FUNCTION

template <Vector V>
TESSERA_INLINE V pow(V x, Like<V> y) {
  return ::pow(x.raw, y.raw);
}

template <Vector V>
TESSERA_INLINE V sigmoid(V x) {
  const V e = exp(-abs(x));
  return select(x < 0, e, 1) / (1 + e);
}

template <Vector V>
TESSERA_INLINE V normal_tail(V x) {
  return normal_cdf(-abs(x));
}

template <Vector V>
TESSERA_INLINE V normal_pdf(V x) {
  constexpr double kOneOverSqrtTwoPi = 0.3989422804014327;
  return exp(-0.5 * x * x) * kOneOverSqrtTwoPi;
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
