#pragma once

#include "tessera/core/math/elementary.h"
#include "tessera/core/math/log_sigmoid.h"

namespace tessera::internal::functor {

struct Softplus {
  static constexpr int kCost = 7;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V beta, V threshold) const {
    // From here on the result rounds to x whatever the threshold, and beta * x may have overflowed.
    constexpr double kLinear = 40;
    const V z = beta * x;
    return select(z > min(threshold, kLinear), x, (0 - log_sigmoid(-z)) / beta);  // 0, never -0
  }
};

struct SoftplusBackward {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V beta, V threshold) const {
    const V z = beta * x;
    return select(z > threshold, grad, grad * sigmoid(z));
  }
};

}  // namespace tessera::internal::functor
