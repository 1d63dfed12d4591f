#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct BitwiseAnd {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x & y;
  }
};

struct BitwiseOr {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x | y;
  }
};

struct BitwiseXor {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x ^ y;
  }
};

}  // namespace tessera::internal::functor
