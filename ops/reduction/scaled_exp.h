#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

// exp(x - shift) * scale, for x <= shift. An x of -inf has no weight, even if all others are the
// same, and one of inf has its full share.
struct ScaledExp {
  static constexpr int kCost = 3;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V shift, V scale) const {
    const V weight = exp_nonpositive(select(x == shift, 0, x - shift));
    return select(x == -math::kInfinity, 0, weight * scale);
  }
};

}  // namespace tessera::internal::functor
