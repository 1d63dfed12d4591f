#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

struct Pow {
  static constexpr int kCost = 16;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    if constexpr (V::kIsFloat) {
      return pow(x, y);
    } else {
      // A negative power truncates to zero, unless the base is 1 or -1.
      V result = select((y < 0) & (abs(x) != 1), 0, V(1));
      for (V bits = select(y < 0, y & 1, y); any(bits != 0); bits = bits >> 1) {
        result = select((bits & 1) != 0, result * x, result);
        x *= x;
      }
      return result;
    }
  }
};

// `y` is the same in every lane, so these branches always go the same way.
struct PowNumber {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    if (all(y == 2)) return x * x;
    if (all(y == 1)) return x;
    if (all(y == 3)) return x * x * x;
    if (all(y == 0.5)) return sqrt(x);
    if (all(y == -0.5)) return rsqrt(x);
    if (all(y == -1)) return reciprocal(x);
    if (all(y == -2)) return reciprocal(x * x);
    return pow(x, y);
  }
};

struct PowNumberBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y) const {
    if (all(y == 0)) return 0;
    return grad * (y * PowNumber()(x, y - 1));
  }
};

}  // namespace tessera::internal::functor
