#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Reciprocal {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return reciprocal(x);
  }
};

// Multiplies by one y at a time, since a power of y may overflow where the product does not.
struct ReciprocalBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y) const {
    return -grad * y * y;
  }
};

}  // namespace tessera::internal::functor
