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
    const V gate = approximate == GeluMode::kNone ? normal_cdf(x) : sigmoid(gelu_logit(x));
    return max(x, -kGeluSaturation) * gate;
  }
};

struct GeluBackward {
  static constexpr int kCost = 6;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, GeluMode approximate) const {
    const V bounded = clamp(x, -kGeluSaturation, kGeluSaturation);
    if (approximate == GeluMode::kNone) return grad * fma(bounded, normal_pdf(x), normal_cdf(x));

    const V logit = gelu_logit(bounded);
    const V logit_slope = fma(bounded * bounded, 3 * kGeluCubic, kGeluLinear);
    // sigmoid(-logit) is 1 - sigmoid(logit) without the cancellation, from the same exponential.
    return grad * (sigmoid(logit) * fma(bounded * logit_slope, sigmoid(-logit), 1));
  }
};

}  // namespace tessera::internal::functor
