// Products that have no overflow and no zero times infinity on the way to a finite answer.

#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

// a * b, except that zero times infinity is zero. A NaN in either still shows.
template <typename V>
TESSERA_INLINE V branchless_absorbing_product(V a, V b) {
  const V product = a * b;
  return select(is_nan(product) & !is_nan(a + b), 0, product);
}

// The same in fewer steps, for a functor that is not one chain anyway.
template <typename V>
TESSERA_INLINE V absorbing_product(V a, V b) {
  const V product = a * b;
  if (!any(is_nan(product))) [[likely]] {
    return product;
  }
  return branchless_absorbing_product(a, b);
}

// The gradient through a term with this slope. It is zero for a weight of zero, whatever the slope.
template <typename V>
TESSERA_INLINE V weighted_gradient(V grad, V weight, V slope) {
  const V gradient = grad * weight * slope;
  if (!any(is_nan(gradient))) [[likely]] {
    return gradient;
  }
  return select(weight == 0, 0, absorbing_product(grad * weight, slope));
}

// Within this of zero, exp(x) is a normal float.
inline constexpr double kModerateExponent = 80;

// exp(x) for such an x, which needs no clamping.
template <typename V>
TESSERA_INLINE V exp_moderate(V x) {
#ifdef __CUDACC__  // nvcc and NVRTC
  return exp(x);
#else
  const auto [n, fraction, counter] = exp_parts(x);
  const V scale = power_from(counter);
  return fma(fraction, scale, scale);
#endif
}

// exp(x) * factor. Where exp(x) alone might overflow, its square root multiplies twice.
template <typename V>
TESSERA_INLINE V exp_times(V x, V factor) {
  const V product = exp_moderate(x) * factor;
  const auto moderate = abs(x) <= kModerateExponent;
  if (all(moderate)) [[likely]] {
    return product;
  }
  const V decay = exp_nonpositive(select(x > 0, -0.5 * x, x));
  const V root = 1 / decay;
  const V large = absorbing_product(absorbing_product(root, factor), root);
  return select(moderate, product, select(x > 0, large, absorbing_product(decay, factor)));
}

// Zero if any factor is.
struct WeightedCurvature {
  template <typename V>
  TESSERA_INLINE V operator()(V outer, V grad, V weight, V curvature) const {
    const auto vanishes = (outer == 0) | (grad == 0) | (weight == 0) | (curvature == 0);
    return select(vanishes, 0, grad * weight * curvature * outer);
  }
};

}  // namespace tessera::internal::functor
