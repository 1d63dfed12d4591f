#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct ReplaceNonfinite {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V for_nan, V for_posinf, V for_neginf) const {
    if constexpr (V::kIsFloat) {
      const V replacement = select(is_nan(x), for_nan, select(x > 0, for_posinf, for_neginf));
      return select(is_finite(x), x, replacement);
    } else {
      return x;
    }
  }
};

}  // namespace tessera::internal::functor
