// `quick_sqrt` has the bits of `sqrt`. It is for loops that do little else, which would wait for
// the processor's divider: with AVX-512 that takes 20 to 35 cycles a vector on Intel's.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <Vector V>
TESSERA_INLINE V quick_sqrt(V x) {
  return sqrt(x);
}

#if defined(__AVX512F__) && !defined(__CUDACC__)

// 1 / sqrt(x), within 2^-14, in the lanes of `wanted`. The others are zero.
TESSERA_INLINE Vec<float> estimate_rsqrt(Vec<float> x, Vec<float>::Mask wanted) {
  return select(wanted, Vec<float>(_mm512_maskz_rsqrt14_ps(0xffff, x.raw)), 0);
}

TESSERA_INLINE Vec<double> estimate_rsqrt(Vec<double> x, Vec<double>::Mask wanted) {
  return select(wanted, Vec<double>(_mm512_maskz_rsqrt14_pd(0xff, x.raw)), 0);
}

// Unlike all(a == b), this never turns the mask into a vector.
TESSERA_INLINE bool are_equal(Vec<float> a, Vec<float> b) {
  return _mm512_cmpneq_ps_mask(a.raw, b.raw) == 0;
}

TESSERA_INLINE bool are_equal(Vec<double> a, Vec<double> b) {
  return _mm512_cmpneq_pd_mask(a.raw, b.raw) == 0;
}

// Newton's method, whose last step is taken with too low and with too high a slope. The root lies
// between the two, so if they round alike, that is how it rounds. Otherwise the divider decides, as
// it does for NaN, infinities, negative numbers, and those so small that a residual underflows.
template <typename T>
  requires std::is_floating_point_v<T>
TESSERA_INLINE Vec<T> quick_sqrt(Vec<T> x) {
  using V = Vec<T>;
  constexpr bool kIsFloat = sizeof(T) == sizeof(float);
  constexpr double kSmallest = kIsFloat ? 0x1p-96 : 0x1p-900;
  constexpr double kSlopeError = kIsFloat ? 0x1p-13 : 0x1p-25;

  // In the other lanes the root stays zero, and the residual is x: equal only if that is right.
  const auto is_large = x >= kSmallest;
  V inverse = estimate_rsqrt(x, is_large);
  V root = x * inverse;
  if constexpr (!kIsFloat) {
    const V error = fma(-root, inverse * 0.5, 0.5);
    root = fma(root, error, root);
    inverse = fma(inverse, error, inverse);
  }
  const V low_slope = inverse * (0.5 * (1 - kSlopeError));
  const V high_slope = inverse * (0.5 * (1 + kSlopeError));
  root = fma(fma(-root, root, x), low_slope, root);
  const V residual = fma(-root, root, x);
  const V result = fma(residual, low_slope, root);
  if (are_equal(result, select(is_large, fma(residual, high_slope, root), residual))) [[likely]] {
    return result;
  }
  return sqrt(x);
}

#endif

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
