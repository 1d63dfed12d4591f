#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// The gate is scaled before it multiplies x, since 6x may overflow.
struct Hardswish {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return max(x, -3) * clamp((x + 3) * (1.0 / 6), 0, 1);
  }
};

struct HardswishBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    return select(x <= -3, 0, select(x >= 3, grad, grad * fma(x, 1.0 / 3, 0.5)));
  }
};

}  // namespace tessera::internal::functor
