#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Atan {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return atan(x);
  }
};

struct AtanBackward {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    // From here on 1 + x^2 rounds to x^2, which may overflow where the quotient is finite.
    const auto large = abs(x) > 0x1p30;
    return select(large, grad / x, grad) / select(large, x, fma(x, x, 1));
  }
};

}  // namespace tessera::internal::functor
