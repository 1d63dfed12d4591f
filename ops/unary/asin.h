#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Asin {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return asin(x);
  }
};

// Unlike 1 - x^2, the product keeps its digits next to -1 and 1.
struct AsinBackward {
  static constexpr int kCost = 3;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    return grad / sqrt((1 - x) * (1 + x));
  }
};

}  // namespace tessera::internal::functor
