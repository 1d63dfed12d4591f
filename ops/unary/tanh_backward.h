#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct TanhBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y) const {
    return grad * fma(-y, y, 1);
  }
};

}  // namespace tessera::internal::functor
