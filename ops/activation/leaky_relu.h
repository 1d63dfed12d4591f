#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct LeakyRelu {
  static constexpr int kUsualNumbers = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V slope) const {
    V scaled = slope * x;
    // A slope of zero gives zero even at -inf.
    if (any(slope == 0)) [[unlikely]] {
      scaled = slope * select(slope == 0, max(V(-1), x), x);
    }
    return select(x > 0, x, scaled);
  }
};

// Every derivative of LeakyRelu, for either argument, has this form. Zero times anything is zero.
struct ScaleBySign {
  template <typename V>
  TESSERA_INLINE V operator()(V value, V x, V if_positive, V otherwise) const {
    const V factor = select(x > 0, if_positive, otherwise);
    return select((factor == 0) | (value == 0), 0, value * factor);
  }
};

}  // namespace tessera::internal::functor
