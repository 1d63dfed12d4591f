#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Expm1 {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return expm1(x);
  }
};

}  // namespace tessera::internal::functor
