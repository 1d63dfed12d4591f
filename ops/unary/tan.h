#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Tan {
  static constexpr int kCost = 5;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return tan(x);
  }
};

}  // namespace tessera::internal::functor
