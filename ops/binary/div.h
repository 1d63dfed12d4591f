#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

template <typename V>
TESSERA_INLINE typename V::Mask have_opposite_signs(V a, V b) {
  return ((a < 0) & (b > 0)) | ((a > 0) & (b < 0));
}

// The leading half of the digits. Products of such halves, and of the rest, are exact.
template <typename V>
TESSERA_INLINE V leading_half(V x) {
  using T = typename V::Element;
  constexpr int kDropped = sizeof(T) == 4 ? 12 : 27;
  return math::bit_cast<T>(math::bit_cast<math::IntFor<T>>(x) >> kDropped << kDropped);
}

// x - quotient * y, with the right sign although the two nearly cancel.
template <typename V>
TESSERA_INLINE V exact_remainder(V x, V quotient, V y) {
  if constexpr (math::kHasFma) {
    return fma(-quotient, y, x);
  } else {
    const V q_high = leading_half(quotient);
    const V y_high = leading_half(y);
    const V q_low = quotient - q_high;
    const V y_low = y - y_high;
    return x - q_high * y_high - q_high * y_low - q_low * y_high - q_low * y_low;
  }
}

struct TrueDivide {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    return x / y;
  }
};

struct TruncDivide {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    if constexpr (V::kIsFloat) {
      return trunc(x / y);
    } else {
      // The processor traps on the lowest value divided by -1. Zeros are only in unused lanes.
      return select(y == -1, -x, integer_quotient(x, select((y == 0) | (y == -1), 1, y)));
    }
  }

 private:
  // No vector instruction divides integers, but doubles give the exact quotient of 32-bit ones.
  template <typename V>
  TESSERA_INLINE static V integer_quotient(V x, V y) {
    using T = typename V::Element;
    if constexpr (V::kLanes == 1) {
      return x / y;
    } else if constexpr (sizeof(T) == 4) {
      return math::convert<T>(math::convert<double>(x) / math::convert<double>(y));
    } else {
      constexpr T kSignBit = T{1} << 31;
      if (any((((x + kSignBit) | (y + kSignBit)) & (-2 * kSignBit)) != 0)) return x / y;
      return math::convert<T>(integer_quotient(math::convert<int>(x), math::convert<int>(y)));
    }
  }
};

struct FloorDivide {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V y) const {
    if constexpr (V::kIsFloat) {
      // A quotient that was rounded up to an integer, as 1 / 0.1 is, leaves a remainder of the
      // wrong sign.
      const V quotient = floor(x / y);
      const V remainder = select(quotient == 0, x, exact_remainder(x, quotient, y));
      const V result =
          select(is_finite(quotient) & have_opposite_signs(remainder, y), quotient - 1, quotient);
      return select(is_inf(x) & (y != 0), math::kNan, result);
    } else {
      const V quotient = TruncDivide()(x, y);
      return select(have_opposite_signs(x - quotient * y, y), quotient - 1, quotient);
    }
  }
};

}  // namespace tessera::internal::functor
