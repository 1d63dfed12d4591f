#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// A dropped element is zero even if it was not finite.
struct Drop {
  template <typename V>
  TESSERA_INLINE V operator()(V x, typename V::Mask dropped, V scale) const {
    return select(dropped, 0, x * scale);
  }
};

}  // namespace tessera::internal::functor
