// How random bits become values. Saved seeds depend on every operation here, and on their order.
//
// `Bits` is a vector of unsigned integers as wide as the real type T. The file is freestanding, and
// uses only correctly rounded operations and no fma, so every back end gives the same bits. That is
// why it has a logarithm, sine and cosine of its own, which are also quicker than general ones.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::random {
inline namespace TESSERA_ISA {

// The top 24 or 53 bits, as a fraction in [0, 1).
template <typename T, typename Bits>
TESSERA_INLINE auto to_fraction(Bits bits) {
  if constexpr (sizeof(T) == 4) {
    return math::convert<float>(math::bit_cast<int>(bits >> 8)) * 0x1p-24;
  } else {
    // Few processors convert 64-bit integers in vectors. 52 of the bits fit below a leading 1.
    const auto leading = math::bit_cast<double>((bits >> 12) | 0x3ff0000000000000U) - 1;
    return select((bits & (1U << 11)) != 0, leading + 0x1p-53, leading);
  }
}

// The fraction of the way through [from, from + width), kept within [lowest, highest].
template <typename V>
TESSERA_INLINE V to_uniform(V fraction, V from, V width, V lowest, V highest) {
  return min(max(from + fraction * width, lowest), highest);
}

// log((1 + s) / (1 - s)) / s = 2 + 2 s^2 / 3 + 2 s^4 / 5 + ..., from term kTerm on.
template <int kTerms, int kTerm = 0, typename V>
TESSERA_INLINE V log_series(V s_squared) {
  const V coefficient = 2.0 / (2 * kTerm + 1);
  if constexpr (kTerm + 1 == kTerms) {
    return coefficient;
  } else {
    return coefficient + s_squared * log_series<kTerms, kTerm + 1>(s_squared);
  }
}

template <int N>
inline constexpr double kFactorial = N * kFactorial<N - 1>;
template <>
inline constexpr double kFactorial<0> = 1;

// 1 / kPower! - x^2 / (kPower + 2)! + ...: cos(x) for a kPower of 0, and sin(x) / x for 1.
template <int kTerms, int kPower, typename V>
TESSERA_INLINE V alternating_series(V x_squared) {
  const V coefficient = 1 / kFactorial<kPower>;
  if constexpr (kTerms == 1) {
    return coefficient;
  } else {
    return coefficient - x_squared * alternating_series<kTerms - 1, kPower + 2>(x_squared);
  }
}

// log(x) for a positive, normal x. `Bits` names the unsigned type of its width.
template <typename Bits, typename V>
TESSERA_INLINE V logarithm(V x) {
  using T = typename V::Element;
  using Word = typename Bits::Element;
  constexpr int kMantissaBits = sizeof(T) == 4 ? 23 : 52;
  constexpr int kExponentBias = sizeof(T) == 4 ? 127 : 1023;
  constexpr Word kMantissaEnd = Word{1} << kMantissaBits;
  constexpr int kTerms = sizeof(T) == 4 ? 5 : 10;  // the next is below half an ulp

  // x = m * 2^e, with m in [sqrt(1/2), sqrt(2)).
  const Bits least_m = math::bit_cast<Word>(V(0.70710678118654752440));
  const Bits split = math::bit_cast<Word>(x) + (math::bit_cast<Word>(V(1)) - least_m);
  const V m = math::bit_cast<T>((split & (kMantissaEnd - 1)) + least_m);
  const V e = math::bit_cast<T>((split >> kMantissaBits) | math::bit_cast<Word>(V(kMantissaEnd))) -
              (kMantissaEnd + kExponentBias);
  const V s = (m - 1) / (m + 1);
  return e * 0.69314718055994530942 + s * log_series<kTerms>(s * s);
}

template <typename V>
struct Point {
  V x;
  V y;
};

// The cosine and sine of 2 pi `turns`, which is in [0, 1).
template <typename V>
TESSERA_INLINE Point<V> on_unit_circle(V turns) {
  constexpr int kTerms = sizeof(typename V::Element) == 4 ? 5 : 9;  // enough up to pi / 4
  const V quarters = round(turns * 4);
  const V rest = (turns * 4 - quarters) * 1.57079632679489661923;
  const V cosine = alternating_series<kTerms, 0>(rest * rest);
  const V sine = rest * alternating_series<kTerms, 1>(rest * rest);
  const auto one = quarters == 1;
  const auto two = quarters == 2;
  const auto three = quarters == 3;
  const V x = select(one | three, sine, cosine);
  const V y = select(one | three, cosine, sine);
  return {select(one | two, -x, x), select(two | three, -y, y)};
}

// A number in (0, 1]. For float32 it has 31 bits near zero, so that normal values reach 6.5.
template <typename T, typename Bits>
TESSERA_INLINE auto to_positive_fraction(Bits bits) {
  if constexpr (sizeof(T) == 4) {
    return math::convert<float>(math::bit_cast<int>((bits >> 1) | 1U)) * 0x1p-31;
  } else {
    return 1 - to_fraction<T>(bits);
  }
}

// Two independent standard normal values, by the method of Box and Muller.
template <typename T, typename Bits>
TESSERA_INLINE auto to_normal_pair(Bits radius_bits, Bits angle_bits) {
  const auto radius = sqrt(-2 * logarithm<Bits>(to_positive_fraction<T>(radius_bits)));
  auto point = on_unit_circle(to_fraction<T>(angle_bits));
  point.x *= radius;
  point.y *= radius;
  return point;
}

// `weight` over an exponential waiting time. Among several such speeds, each is the highest with a
// probability in proportion to its weight (Efraimidis and Spirakis).
template <typename Bits, typename V>
TESSERA_INLINE V to_speed(V weight, V fraction) {
  return select(weight > 0, weight / abs(logarithm<Bits>(1 - fraction)), 0);
}

// floor(bits * range / 2^64), for 64 bits and a range below 2^32. See philox.h for `multiply`.
template <typename Wide, typename Multiply>
TESSERA_INLINE Wide to_small_integer(Wide bits, Wide range, Multiply multiply) {
  return (multiply(bits >> 32, range) + (multiply(bits, range) >> 32)) >> 32;
}

// floor((high * 2^64 + low) * range / 2^128), in the back end's unsigned 128-bit type.
template <typename Product, typename Wide>
TESSERA_INLINE Wide to_large_integer(Wide low, Wide high, Wide range) {
  return static_cast<Wide>((Product{high} * range + ((Product{low} * range) >> 64)) >> 64);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::random
