#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Mul {
  static constexpr int kUsualNumbers = 1;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x * y;
  }
};

}  // namespace tessera::internal::functor
