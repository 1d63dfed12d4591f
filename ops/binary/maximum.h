#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// `max` and `min` already pass on a NaN in their second operand.
struct Maximum {
  static constexpr bool kOnlySelects = true;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return select(is_nan(x), x, max(x, y));
  }
};

struct Minimum {
  static constexpr bool kOnlySelects = true;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return select(is_nan(x), x, min(x, y));
  }
};

// A tie splits the gradient evenly.
struct MaximumBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y) const {
    return select(x < y, 0, select(x == y, grad * 0.5, grad));
  }
};

}  // namespace tessera::internal::functor
