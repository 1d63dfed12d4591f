#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Equal {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x == y;
  }
};

struct NotEqual {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x != y;
  }
};

struct Less {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x < y;
  }
};

struct LessOrEqual {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x <= y;
  }
};

struct Greater {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x > y;
  }
};

struct GreaterOrEqual {
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y) const {
    return x >= y;
  }
};

}  // namespace tessera::internal::functor
