// The terms of huber_loss, smooth_l1_loss and l1_loss, and their gradients. All are a parabola up
// to an error of `delta`, and its tangent beyond. That has a slope of `delta`, or of 1 with
// `unit_slope`, which for a `delta` of zero leaves the absolute error.

#pragma once

#include "tessera/ops/loss/products.h"

namespace tessera::internal::functor {

// The slope at an error of this size, which is not negative.
template <typename V>
TESSERA_INLINE V huber_slope(V size, V delta, bool unit_slope) {
  return unit_slope ? select(size >= delta, 1, size / delta) : min(delta, size);
}

struct Huber {
  template <typename V>
  TESSERA_INLINE V operator()(V input, V target, V weight, V delta, bool unit_slope) const {
    // The term is the slope times the distance from where the tangent meets zero.
    const V size = abs(input - target);
    const V curved = min(delta, size);
    V slope = (unit_slope ? min(size / delta, 1) : curved) * weight;
    V distance = fma(curved, V(-0.5), size);
    if (any(size == math::kInfinity)) [[unlikely]] {  // half the error may still fit
      const auto halved = (size == math::kInfinity) & (size > delta);
      slope = select(halved, 2 * slope, slope);
      distance = select(size == math::kInfinity, size, distance);
      distance = select(halved, abs(0.5 * input - 0.5 * target) - 0.25 * delta, distance);
    }
    return select(weight == 0, 0, slope * distance);
  }
};

struct HuberBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V weight, V delta, bool unit_slope) const {
    const V error = input - target;
    const V slope = copysign(huber_slope(abs(error), delta, unit_slope), error);
    // The absolute error has the gradient of abs, which is zero at zero and at NaN.
    return weighted_gradient(grad, weight, select((delta > 0) | (abs(error) > 0), slope, 0));
  }
};

}  // namespace tessera::internal::functor
