#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Ceil {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return ceil(x);
  }
};

}  // namespace tessera::internal::functor
