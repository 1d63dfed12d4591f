// The steps that the approximated functions share: polynomials, and exponent fields.

#pragma once

#include <type_traits>

#include "tessera/core/math/coefficients.h"
#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// A vector of float or double.
template <typename V>
concept FloatVector = Vector<V> && V::kIsFloat;

template <FloatVector V>
inline constexpr bool kIsSingle = std::is_same_v<typename V::Element, float>;

template <FloatVector V>
using CoefficientsOf = Coefficients<typename V::Element>;

template <FloatVector V>
struct Format {
  using Bits = std::make_unsigned_t<IntFor<typename V::Element>>;
  static constexpr int kFractionBits = kIsSingle<V> ? 23 : 52;
  static constexpr int kExponentBias = kIsSingle<V> ? 127 : 1023;
  static constexpr double kMinNormal = kIsSingle<V> ? 0x1p-126 : 0x1p-1022;

  // From here to twice this, floats are the integers, and their low bits count up from zero. Adding
  // it stands in for a conversion, which AVX2 lacks for 64 bits.
  static constexpr double kIntegerBase = kIsSingle<V> ? 0x1p23 : 0x1p52;

  // log(2) as a sum. The first part is short enough that its product with any exponent is exact.
  static constexpr double kLn2High = kIsSingle<V> ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr double kLn2Low = kIsSingle<V> ? 0x1.7f7d1cp-20 : 0x1.a39ef35793c76p-33;
};

inline constexpr double kLog2E = 1.4426950408889634;

template <FloatVector V>
TESSERA_INLINE auto to_bits(V x) {
  return bit_cast<typename Format<V>::Bits>(x);
}

template <FloatVector V>
TESSERA_INLINE V from_bits(Vec<typename Format<V>::Bits, V::kLanes> bits) {
  return bit_cast<typename V::Element>(bits);
}

// The power of two whose exponent field is in the low bits of `counter`.
template <FloatVector V>
TESSERA_INLINE V power_from(V counter) {
  return from_bits<V>(to_bits(counter) << Format<V>::kFractionBits);
}

// 2^n for an integer n, if that is a normal number. One step below those it is zero.
template <FloatVector V>
TESSERA_INLINE V power_of_two(V n) {
  using F = Format<V>;
  return power_from(n + (F::kIntegerBase + F::kExponentBias));
}

// c[0] + c[1] x + c[2] x^2 + ...
template <FloatVector V, int N>
TESSERA_INLINE V polynomial(V x, const typename V::Element (&c)[N]) {
  // A long chain of dependent multiplications leaves the processor waiting, so the even and the odd
  // powers of a long polynomial get a chain each.
  constexpr int kChains = N > 6 ? 2 : 1;
  const V step = kChains == 2 ? x * x : x;
  V sums[kChains];
#pragma GCC unroll 16
  for (int i = N - 1; i >= 0; --i) {
    sums[i % kChains] = i + kChains >= N ? V(c[i]) : fma(sums[i % kChains], step, c[i]);
  }
  return kChains == 2 ? fma(sums[kChains - 1], x, sums[0]) : sums[0];
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
