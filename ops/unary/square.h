#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Square {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return x * x;
  }
};

struct SquareBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x) const {
    return grad * x * 2;
  }
};

}  // namespace tessera::internal::functor
