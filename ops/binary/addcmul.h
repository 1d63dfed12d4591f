#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/binary/unbounded.h"

namespace tessera::internal::functor {

struct Addcmul {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V a, V b, V value) const {
    const V scaled = value * a;
    const V plain = fma(scaled, b, x);
    if constexpr (V::kIsFloat) {
      using U = Unbounded<V>;
      const auto sound = is_finite(plain) & (U::has_all_digits(scaled) | (a == 0));
      if (!all(sound)) [[unlikely]] {
        const V careful = (U(x) + U(value) * U(a) * U(b)).rounded();
        return select(sound, plain, select(value == 0, x, careful));
      }
    }
    return plain;
  }
};

}  // namespace tessera::internal::functor
