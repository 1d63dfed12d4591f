#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Elu {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V alpha) const {
    return select(x > 0, x, alpha * expm1(x));
  }
};

struct EluBackward {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V alpha) const {
    return grad * select(x > 0, 1, alpha * exp_nonpositive(-abs(x)));
  }
};

}  // namespace tessera::internal::functor
