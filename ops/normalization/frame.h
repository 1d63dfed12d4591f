// The arithmetic of a normalisation on one element, forward and backward.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::normalization {
inline namespace TESSERA_ISA {

// `scale` is 1, or a power of two that brings the squares of the result into range. `pivot` is near
// the scaled mean.
template <typename V>
TESSERA_INLINE V deviation(V x, V scale, V pivot) {
  return fma(x, scale, -pivot);
}

// Takes the elements of one set to mean 0 and variance 1.
template <typename V>
struct Frame {
  TESSERA_INLINE V standardize(V x) const { return fma(deviation(x, scale, pivot), gain, shift); }

  // The gradient of x, where z is standardize(x) and `grad * weight` is the gradient of z. The
  // means are those of that gradient and of its product with z, over the set.
  TESSERA_INLINE V slope(V z, V grad, V weight, V mean_grad, V mean_product) const {
    return fma(-z, mean_product, fma(grad, weight, -mean_grad)) * (scale * gain);
  }

  V scale;
  V pivot;
  V gain;   // 1 / the scaled standard deviation
  V shift;  // makes up for the rounding of the mean to `pivot`
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::normalization
