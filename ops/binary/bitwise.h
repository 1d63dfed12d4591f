#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct BitwiseAnd {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x & y;
  }
};

struct BitwiseOr {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x | y;
  }
};

struct BitwiseXor {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x ^ y;
  }
};

}  // namespace tessera::internal::functor
