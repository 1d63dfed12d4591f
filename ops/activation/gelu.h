#pragma once

#include "tessera/core/math/transcendental.h"
#include "tessera/ops/activation/gelu_constants.h"
#include "tessera/ops/enums/gelu_mode.h"

namespace tessera::internal::functor {

template <typename V>
TESSERA_INLINE V gelu_logit(V x) {
  return x * fma(x * x, kGeluCubic, kGeluLinear);
}

struct Gelu {
  static constexpr int kCost = 5;

  template <typename V>
  TESSERA_INLINE V operator()(V x, GeluMode approximate) const {
    if (approximate == GeluMode::kNone) [[likely]] {
      // x Phi(x) = relu(x) - |x| Phi(-|x|), which needs no select.
      return fma(-min(abs(x), kGeluSaturation), normal_tail(x), max(V(0), x));
    }
    return max(x, -kGeluSaturation) * sigmoid(gelu_logit(x));
  }
};

struct GeluBackward {
  static constexpr int kCost = 6;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, GeluMode approximate) const {
    const V bounded = clamp(x, -kGeluSaturation, kGeluSaturation);
    if (approximate == GeluMode::kNone) [[likely]] {
      return grad * fma(bounded, normal_pdf(x), normal_cdf(x));
    }

    const V logit = gelu_logit(bounded);
    const V logit_slope = fma(bounded * bounded, 3 * kGeluCubic, kGeluLinear);
    // The gate and 1 - gate are these two in some order, and neither comes from cancellation.
    const V lesser = sigmoid(-abs(logit));
    const V greater = 1 - lesser;
    return grad * fma(bounded * logit_slope, lesser * greater, select(x < 0, lesser, greater));
  }
};

}  // namespace tessera::internal::functor
