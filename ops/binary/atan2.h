#pragma once

#include "tessera/core/math/elementary.h"
#include "tessera/ops/binary/unbounded.h"

namespace tessera::internal::functor {

struct Atan2 {
  static constexpr int kCost = 8;

  template <typename V>
  TESSERA_INLINE V operator()(V y, V x) const {
    return atan2(y, x);
  }
};

// factor * grad * x / (x^2 + y^2), which is zero at the origin and at infinity.
struct Atan2Backward {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V y, V x, V factor) const {
    using U = Unbounded<V>;
    const V squares = fma(x, x, y * y);
    const V slope = x / squares;
    const V plain = grad * (slope * factor);
    const auto sound = U::has_all_digits(squares) & (U::has_all_digits(slope) | (x == 0));
    if (all(sound)) [[likely]] {
      return plain;
    }
    const V careful = (U(grad) * U(factor) * U(x) / (U(x) * U(x) + U(y) * U(y))).rounded();
    const auto flat = ((x == 0) & (y == 0)) | ((is_inf(x) | is_inf(y)) & !is_nan(squares));
    return select(sound, plain, select(flat, 0, careful));
  }
};

}  // namespace tessera::internal::functor
