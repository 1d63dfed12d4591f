#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct MaskedFill {
  static constexpr bool kOnlySelects = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, typename V::Mask mask, V value) const {
    return select(mask, value, x);
  }
};

}  // namespace tessera::internal::functor
