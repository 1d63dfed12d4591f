#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Neg {
  static constexpr bool kOnlySelects = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return -x;
  }
};

}  // namespace tessera::internal::functor
