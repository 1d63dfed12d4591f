#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

struct Log2 {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return log2(x);
  }
};

}  // namespace tessera::internal::functor
