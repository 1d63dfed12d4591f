#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

struct Erf {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return erf(x);
  }
};

struct ErfBackward {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    constexpr double kTwoOverSqrtPi = 1.1283791670955126;
    return grad * (kTwoOverSqrtPi * exp(-x * x));
  }
};

}  // namespace tessera::internal::functor
