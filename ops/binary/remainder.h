#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/binary/div.h"
#include "tessera/ops/binary/unbounded.h"

namespace tessera::internal::functor {

// The remainder with the sign of `x`. That of floats is exact.
struct Fmod {
  static constexpr int kCost = 3;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    if constexpr (V::kIsFloat) {
      return copysign(of_magnitudes(abs(x), abs(y)), x);
    } else {
      return x - TruncDivide()(x, y) * y;
    }
  }

 private:
  // One step of long division is exact for a quotient below this. Without a fused multiply-add, its
  // product with half the digits of the divisor must be exact too.
  template <typename V>
  TESSERA_INLINE static V quotient_limit() {
    if constexpr (sizeof(typename V::Element) == 4) {
      return math::kHasFma ? 0x1p23 : 0x1p12;
    } else {
      return math::kHasFma ? 0x1p52 : 0x1p26;
    }
  }

  // The rounded quotient may be one too large.
  template <typename V>
  TESSERA_INLINE static V step(V x, V y) {
    const V rest = exact_remainder(x, trunc(x / y), y);
    return select(rest < 0, rest + y, rest);
  }

  // The largest power of two that is at most `x`, or 0 if that is subnormal.
  template <typename V>
  TESSERA_INLINE static V leading_bit(V x) {
    using Int = math::IntFor<typename V::Element>;
    const auto exponent_field = math::bit_cast<Int>(V(math::kInfinity));
    return math::bit_cast<typename V::Element>(math::bit_cast<Int>(x) & exponent_field);
  }

  template <typename V>
  TESSERA_INLINE static V of_magnitudes(V x, V y) {
    const V limit = quotient_limit<V>();
    if (all((x < y * limit) & is_finite(y))) [[likely]] {
      return step(x, y);
    }
    // Each round divides by y times the power of two that brings the quotient below the limit.
    const V mantissa = Unbounded<V>(y).mantissa();
    V rest = select(is_finite(x) & (y > 0), x, math::kNan);
    while (any(rest >= y)) {
      const V divisor = max(y, leading_bit(rest) * (2 / limit) * mantissa);
      rest = select(rest >= y, step(rest, divisor), rest);
    }
    return rest;
  }
};

// The remainder with the sign of `y`.
struct Remainder {
  static constexpr int kCost = Fmod::kCost;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    const V rest = Fmod()(x, y);
    return select(have_opposite_signs(rest, y), rest + y, rest);
  }
};

// The gradient of the divisor: minus `grad` times the whole quotient that the forward pass took.
struct RemainderBackward {
  static constexpr int kCost = 3;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y, bool truncates) const {
    using U = Unbounded<V>;
    const V floored = FloorDivide()(truncates ? abs(x) : x, truncates ? abs(y) : y);
    const V quotient = truncates ? copysign(floored, x * y) : floored;
    const V plain = -grad * quotient;
    if (!any(is_inf(quotient))) [[likely]] {
      return plain;
    }
    return select(is_inf(quotient), (U(-grad) * U(x) / U(y)).rounded(), plain);
  }
};

}  // namespace tessera::internal::functor
