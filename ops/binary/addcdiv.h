#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/binary/unbounded.h"

namespace tessera::internal::functor {

struct Addcdiv {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V a, V b, V value) const {
    using U = Unbounded<V>;
    const V scaled = value * a;
    const V plain = x + scaled / b;
    const auto sound = is_finite(plain) & (U::has_all_digits(scaled) | (a == 0));
    if (all(sound)) [[likely]] {
      return plain;
    }
    const V careful = (U(x) + U(value) * U(a) / U(b)).rounded();
    return select(sound, plain, select(value == 0, x, careful));
  }
};

// The gradient of the divisor: -value * grad * a / b^2.
struct AddcdivBackward {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V a, V b, V value) const {
    using U = Unbounded<V>;
    const V scaled = -value * grad;
    const V quotient = a / b;
    const V slope = quotient / b;
    const V plain = scaled * slope;
    const auto sound = is_finite(plain) & (U::has_all_digits(scaled) | (grad == 0)) &
                       ((U::has_all_digits(quotient) & U::has_all_digits(slope)) | (a == 0));
    if (all(sound)) [[likely]] {
      return plain;
    }
    const V careful = (U(-value) * U(grad) * U(a) / (U(b) * U(b))).rounded();
    return select(sound, plain, select(value == 0, 0, careful));
  }
};

}  // namespace tessera::internal::functor
