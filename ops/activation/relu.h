#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Relu {
  static constexpr bool kOnlySelects = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return max(V(0), x);  // in this order, a NaN comes through
  }
};

struct ReluBackward {
  static constexpr bool kOnlySelects = true;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y) const {
    return select(y <= 0, 0, grad);
  }
};

}  // namespace tessera::internal::functor
