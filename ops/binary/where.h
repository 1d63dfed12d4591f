#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Where {
  static constexpr bool kOnlySelects = true;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(typename V::Mask condition, V x, V y) const {
    return select(condition, x, y);
  }
};

}  // namespace tessera::internal::functor
