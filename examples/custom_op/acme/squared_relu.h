#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct SquaredRelu {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return select(x < 0, 0, x * x);
  }
};

}  // namespace tessera::internal::functor
