#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct IsClose {
  template <typename V>
  TESSERA_INLINE typename V::Mask operator()(V x, V y, V rtol, V atol, bool equal_nan) const {
    const auto sound = is_finite(x - y);
    const auto plain = is_within(x, y, rtol, atol);
    if (all(sound)) [[likely]] {
      return plain;
    }
    // The distance between finite numbers may overflow, but half of it cannot.
    const auto by_halves =
        is_finite(x) & is_finite(y) & is_within(x * 0.5, y * 0.5, rtol, atol * 0.5);
    const auto close = (sound & plain) | ((!sound) & by_halves) | (x == y);
    return equal_nan ? close | (is_nan(x) & is_nan(y)) : close;
  }

 private:
  // `max` turns the NaN of an infinite rtol times zero into zero.
  template <typename V>
  TESSERA_INLINE static typename V::Mask is_within(V x, V y, V rtol, V atol) {
    return abs(x - y) <= atol + max(rtol * abs(y), 0);
  }
};

}  // namespace tessera::internal::functor
