#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct LogicalAnd {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return (x != 0) & (y != 0);
  }
};

struct LogicalOr {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return (x != 0) | (y != 0);
  }
};

struct LogicalXor {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return (x != 0) ^ (y != 0);
  }
};

}  // namespace tessera::internal::functor
