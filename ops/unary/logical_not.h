#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct LogicalNot {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x) const {
    return x == 0;
  }
};

}  // namespace tessera::internal::functor
