// The terms of soft_margin_loss, log(1 + exp(-z)) for the margin z = input * target, and their
// first and second derivatives. All are written in exp(-|z|), which cannot overflow. Input and
// target play the same part, so exchanging them gives the derivatives by the target.

#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

// a * b, except that zero times infinity is zero. A NaN in either still shows.
template <typename V>
TESSERA_INLINE V absorbing_product(V a, V b) {
  const V product = a * b;
  if (!any(is_nan(product))) [[likely]] {
    return product;
  }
  return select(is_nan(product) & !is_nan(a + b), 0, product);
}

// sigmoid(z) * sigmoid(-z), given exp(-|z|).
template <typename V>
TESSERA_INLINE V sigmoid_slope_from(V decay) {
  return decay / ((1 + decay) * (1 + decay));
}

struct SoftMargin {
  static constexpr int kCost = 8;

  template <typename V>
  TESSERA_INLINE V operator()(V input, V target) const {
    const V z = absorbing_product(input, target);
    return log1p(exp(-abs(z))) - min(V(0), z);
  }
};

// By the input.
struct SoftMarginBackward {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V scale) const {
    const V share = sigmoid(-absorbing_product(input, target));
    return select(share == 0, 0, share * target) * (grad * -scale);
  }
};

// By the input twice.
struct SoftMarginCurvature {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V outer, V grad, V input, V target, V scale) const {
    const V slope = sigmoid_slope_from(exp(-abs(absorbing_product(input, target))));
    return select(slope == 0, 0, slope * target * (grad * scale) * outer * target);
  }
};

// By the input and by the target.
struct SoftMarginMixed {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V outer, V grad, V input, V target, V scale) const {
    const V z = absorbing_product(input, target);
    const V decay = exp(-abs(z));
    const V share = select(z > 0, decay, 1) / (1 + decay);
    return (select(decay == 0, 0, z * sigmoid_slope_from(decay)) - share) * (grad * scale) * outer;
  }
};

}  // namespace tessera::internal::functor
