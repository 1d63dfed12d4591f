// The terms of both binary cross entropies, and their gradients. With the probability p, which is
// the input or its sigmoid, a term is
//
//   weight * (pos_weight * target * -log(p) + (1 - target) * -log(1 - p))
//
// The two parts are never negative for a target in [0, 1], so nothing cancels.

#pragma once

#include "tessera/core/math/log_sigmoid.h"
#include "tessera/ops/loss/bernoulli_constants.h"
#include "tessera/ops/loss/products.h"

namespace tessera::internal::functor {

template <typename V>
struct Surprises {
  V at_one;   // -log(p)
  V at_zero;  // -log(1 - p)
};

template <typename V>
TESSERA_INLINE Surprises<V> surprises_of(V input, bool logits) {
  if (logits) {
    const V log_likelier = log_sigmoid(abs(input));
    return {max(V(0), -input) - log_likelier, max(V(0), input) - log_likelier};
  }
  return {min(V(kMaxSurprise), -log(input)), min(V(kMaxSurprise), -log1p(-input))};
}

struct BernoulliNll {
  static constexpr int kCost = 8;

  template <typename V>
  TESSERA_INLINE V operator()(V input, V target, V weight, V pos_weight, bool logits) const {
    const Surprises<V> surprise = surprises_of(input, logits);
    V term = weight * fma(pos_weight * target, surprise.at_one, (1 - target) * surprise.at_zero);
    if (!all(is_finite(term))) [[unlikely]] {  // a factor of zero, or a small weight, may mend it
      const V positive = absorbing_product(pos_weight, target) * weight;
      const V mended = absorbing_product(positive, surprise.at_one) +
                       absorbing_product((1 - target) * weight, surprise.at_zero);
      term = select(is_finite(term), term, select(weight == 0, 0, mended));
    }
    if (logits) return term;
    // A NaN tells binary_cross_entropy to look for what is no probability.
    return select((input >= 0) & (input <= 1) & (target >= 0) & (target <= 1), term, math::kNan);
  }
};

// Without `logits`, `pos_weight` is 1.
struct BernoulliNllBackward {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V weight, V pos_weight, bool logits,
                              bool by_target) const {
    if (by_target) {
      const Surprises<V> surprise = surprises_of(input, logits);
      const V factor = grad * weight;
      return select(weight == 0, 0,
                    absorbing_product(absorbing_product(factor, pos_weight), surprise.at_one) -
                        absorbing_product(factor, surprise.at_zero));
    }
    if (!logits) {
      const V variance = max(V(kMinVariance), input * (1 - input));
      return weighted_gradient(grad, weight, (input - target) / variance);
    }
    const V tail = sigmoid(-abs(input));
    const V of_one = select(input < 0, tail, 1 - tail);
    const V of_zero = select(input < 0, 1 - tail, tail);
    const V positive = absorbing_product(pos_weight, target);
    return weighted_gradient(grad, weight, (1 - target) * of_one - positive * of_zero);
  }
};

}  // namespace tessera::internal::functor
