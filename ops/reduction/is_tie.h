#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// A NaN among the elements makes their extreme NaN.
struct IsTie {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V extreme) const {
    return (x == extreme) | is_nan(x);
  }
};

}  // namespace tessera::internal::functor
