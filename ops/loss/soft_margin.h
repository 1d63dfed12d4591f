// The terms of soft_margin_loss, log(1 + exp(-z)) for the margin z = input * target, and their
// first and second derivatives. All are written in exp(-|z|), which cannot overflow. Input and
// target play the same part, so exchanging them gives the derivatives by the target.

#pragma once

#include "tessera/core/math/log_sigmoid.h"
#include "tessera/ops/loss/products.h"

namespace tessera::internal::functor {

struct SoftMargin {
  static constexpr int kCost = 8;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V input, V target) const {
    return 0 - log_sigmoid(branchless_absorbing_product(input, target));  // negation would give -0
  }
};

// By the input: -target sigmoid(-z).
struct SoftMarginBackward {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V scale) const {
    const V share = sigmoid(-branchless_absorbing_product(input, target));
    return select(share == 0, 0, share * target) * (grad * -scale);
  }
};

// By the input twice: target^2 sigmoid(z) sigmoid(-z).
struct SoftMarginCurvature {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V outer, V grad, V input, V target, V scale) const {
    const V tail = sigmoid(-abs(branchless_absorbing_product(input, target)));
    const V slope = tail * (1 - tail);
    return select(slope == 0, 0, slope * target * (grad * scale) * outer * target);
  }
};

// By the input and by the target: z sigmoid(z) sigmoid(-z) - sigmoid(-z).
struct SoftMarginMixed {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V outer, V grad, V input, V target, V scale) const {
    const V z = branchless_absorbing_product(input, target);
    const V tail = sigmoid(-abs(z));
    const V share = select(z > 0, tail, 1 - tail);
    return (select(tail == 0, 0, z * tail * (1 - tail)) - share) * (grad * scale) * outer;
  }
};

}  // namespace tessera::internal::functor
