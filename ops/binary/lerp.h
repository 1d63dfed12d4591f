#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

// Steps from the nearer end, so that the weights 0 and 1 give the ends exactly.
struct Lerp {
  static constexpr int kUsualNumbers = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V start, V end, V weight) const {
    const auto near_start = weight < 0.5;
    const V base = select(near_start, start, end);
    const V step = select(near_start, weight, weight - 1);
    const V plain = fma(step, end - start, base);
    if (all(is_finite(plain))) [[likely]] {
      return plain;
    }
    // The distance between finite ends may overflow, but half of it cannot.
    const V by_halves = 2 * fma(step, end * 0.5 - start * 0.5, base * 0.5);
    const V by_weights = (1 - weight) * start + weight * end;
    const V careful = select(is_finite(start) & is_finite(end), by_halves, by_weights);
    return select(is_finite(plain), plain, select(step == 0, base, careful));
  }
};

// The gradient of the weight.
struct LerpBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V start, V end) const {
    const V distance = end - start;
    return select(is_inf(distance), 2 * (grad * (end * 0.5 - start * 0.5)), grad * distance);
  }
};

}  // namespace tessera::internal::functor
