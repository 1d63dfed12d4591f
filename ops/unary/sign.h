#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Sign {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return select(x > 0, V(1), 0) - select(x < 0, V(1), 0);
  }
};

}  // namespace tessera::internal::functor
