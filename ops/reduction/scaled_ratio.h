#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// (x - pivot - offset) / divisor * scale.
struct ScaledRatio {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V pivot, V offset, V divisor, V scale) const {
    const V unit = select(is_inf(x - pivot), V(0.5), 1);  // halves cannot overflow
    return (x * unit - pivot * unit - offset * unit) / (divisor * unit) * scale;
  }
};

}  // namespace tessera::internal::functor
