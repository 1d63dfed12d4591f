#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

struct Tanh {
  static constexpr int kCost = 3;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return tanh(x);
  }
};

}  // namespace tessera::internal::functor
