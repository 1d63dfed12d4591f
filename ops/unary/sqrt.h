#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Sqrt {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return sqrt(x);
  }
};

}  // namespace tessera::internal::functor
