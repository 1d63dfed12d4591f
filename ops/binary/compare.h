#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Equal {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x == y;
  }
};

struct NotEqual {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x != y;
  }
};

struct Less {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x < y;
  }
};

struct LessOrEqual {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x <= y;
  }
};

struct Greater {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x > y;
  }
};

struct GreaterOrEqual {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x >= y;
  }
};

}  // namespace tessera::internal::functor
