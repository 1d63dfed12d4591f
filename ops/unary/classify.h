#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct IsNan {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x) const {
    return is_nan(x);
  }
};

struct IsInf {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x) const {
    if constexpr (V::kIsFloat) {
      return is_inf(x);
    } else {
      return is_nan(x);  // never
    }
  }
};

struct IsFinite {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x) const {
    if constexpr (V::kIsFloat) {
      return is_finite(x);
    } else {
      return !is_nan(x);  // always
    }
  }
};

}  // namespace tessera::internal::functor
