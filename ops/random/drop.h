#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// A dropped element is zero even if it was not finite.
struct Drop {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V dropped, V scale) const {
    return select(dropped == 0, x * scale, 0);
  }
};

}  // namespace tessera::internal::functor
