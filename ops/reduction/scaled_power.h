#pragma once

#include "tessera/core/math/transcendental.h"

namespace tessera::internal::functor {

// (|x| / divisor)^exponent * scale, times the sign of x if `odd`. A pole at x = 0 gives 0.
struct ScaledPower {
  static constexpr int kCost = 16;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V divisor, V scale, V exponent, bool odd) const {
    const V power = pow(abs(x) / divisor, exponent);
    if (odd) return select(x == 0, 0, copysign(power, x) * scale);
    return select((x == 0) & (exponent != 0), 0, power * scale);
  }
};

}  // namespace tessera::internal::functor
