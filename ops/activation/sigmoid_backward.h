#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct SigmoidBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y) const {
    return grad * (1 - y) * y;
  }
};

}  // namespace tessera::internal::functor
