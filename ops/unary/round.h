#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct Round {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return round(x);
  }
};

// Rounds to a multiple of first * second, or of its reciprocal. The product may be out of range.
struct RoundScaled {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V first, V second, bool to_fraction) const {
    if (!to_fraction) return round(x / first / second) * first * second;
    const V scaled = x * first * second;
    // Whatever overflows has no digits that far behind the point.
    return select(is_inf(scaled), x, round(scaled) / first / second);
  }
};

}  // namespace tessera::internal::functor
