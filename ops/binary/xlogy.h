#pragma once

#include "tessera/core/math/elementary.h"
#include "tessera/ops/binary/unbounded.h"

namespace tessera::internal::functor {

struct Xlogy {
  static constexpr int kCost = 6;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return select((x == 0) & !is_nan(y), 0, x * log(y));
  }
};

// grad * log(y), but zero where the result is zero only because x is.
struct XlogyInputBackward {
  static constexpr int kCost = Xlogy::kCost;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y) const {
    return select((x == 0) & (y <= 0), 0, Xlogy()(grad, y));
  }
};

// grad * x / y, but zero where x is.
struct XlogyOtherBackward {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y) const {
    using U = Unbounded<V>;
    const auto weightless = (x == 0) & !is_nan(y);
    const V slope = x / y;
    const V plain = select(weightless, 0, grad * slope);
    const auto sound = weightless | (is_finite(slope) & U::has_all_digits(slope));
    if (all(sound)) [[likely]] {
      return plain;
    }
    return select(sound, plain, (U(grad) * U(x) / U(y)).rounded());
  }
};

}  // namespace tessera::internal::functor
