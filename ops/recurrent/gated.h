#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// A closed gate lets nothing through, not even an infinity or a NaN.
struct Gated {
  template <typename V>
  TESSERA_INLINE V operator()(V gate, V value) const {
    return select(gate == 0, 0, gate * value);
  }
};

}  // namespace tessera::internal::functor
