#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Sub {
  static constexpr int kUsualNumbers = 2;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y, V alpha) const {
    return fma(y, -alpha, x);
  }
};

}  // namespace tessera::internal::functor
