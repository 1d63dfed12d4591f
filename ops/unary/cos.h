#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Cos {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return cos(x);
  }
};

}  // namespace tessera::internal::functor
