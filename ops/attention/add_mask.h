#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct AddMask {
  template <typename V>
  TESSERA_INLINE V operator()(V score, V mask) const {
    return select(mask == -math::kInfinity, mask, score + mask);
  }
};

}  // namespace tessera::internal::functor
