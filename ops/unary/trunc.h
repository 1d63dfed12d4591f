#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Trunc {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return trunc(x);
  }
};

}  // namespace tessera::internal::functor
