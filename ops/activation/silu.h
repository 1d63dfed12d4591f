#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

// Beyond this, the sigmoid is exactly 0 or 1, even in double. Clamping x to it where it multiplies
// a vanishing factor keeps 0 * inf out.
inline constexpr double kSiluSaturation = 800;

struct Silu {
  static constexpr int kCost = 4;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return max(x, -kSiluSaturation) * sigmoid(x);
  }
};

struct SiluBackward {
  static constexpr int kCost = 5;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    // The sigmoid and 1 - sigmoid are these two in some order, and neither comes from cancellation.
    const V lesser = sigmoid(-abs(x));
    const V greater = 1 - lesser;
    const V bounded = clamp(x, -kSiluSaturation, kSiluSaturation);
    return grad * fma(bounded, lesser * greater, select(x < 0, lesser, greater));
  }
};

}  // namespace tessera::internal::functor
