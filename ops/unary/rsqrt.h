#pragma once

#include "tessera/core/math/square_root.h"

namespace tessera::internal::functor {

struct Rsqrt {
  static constexpr int kCost = 3;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return reciprocal(quick_sqrt(x));
  }
};

// Multiplies by one y at a time, since a power of y may overflow where the product does not.
struct RsqrtBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y) const {
    return -0.5 * grad * y * y * y;
  }
};

}  // namespace tessera::internal::functor
