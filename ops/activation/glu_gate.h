#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct GluGate {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V value, V logit) const {
    return value * sigmoid(logit);
  }
};

struct GluGateBackward {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V value, V logit) const {
    const V lesser = sigmoid(-abs(logit));  // 1 - sigmoid would cancel for large logits
    return grad * (value * (lesser * (1 - lesser)));
  }
};

}  // namespace tessera::internal::functor
