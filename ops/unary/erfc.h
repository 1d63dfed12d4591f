#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

struct Erfc {
  static constexpr int kCost = 6;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return erfc(x);
  }
};

}  // namespace tessera::internal::functor
