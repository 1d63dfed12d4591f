#pragma once

#include "tessera/core/math/square_root.h"

namespace tessera::internal::functor {

struct Sqrt {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return quick_sqrt(x);
  }
};

}  // namespace tessera::internal::functor
