#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Floor {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return floor(x);
  }
};

}  // namespace tessera::internal::functor
