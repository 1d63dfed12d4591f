// Moving values between the lanes of vectors, and combining the lanes of one.

#pragma once

#include <utility>

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Lane i of the result, of `Lanes`, is lane `pick(i)` of `a` followed by `b`. `pick` is a lambda
// without captures: shuffle(a, b, [](int i) { return 2 * i; }).
template <int Lanes = 0, typename T, int N, typename Pick>
TESSERA_INLINE auto shuffle(Vec<T, N> a, Vec<T, N> b, Pick /*pick*/) {
  constexpr int kLanes = Lanes == 0 ? N : Lanes;
  return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    return Vec<T, kLanes>(
        __builtin_shufflevector(a.raw, b.raw, std::integral_constant<int, Pick{}(I)>::value...));
  }(std::make_integer_sequence<int, kLanes>{});
}

// a0 b0 a1 b1 ..., from the lower or the upper halves.
template <Vector V>
TESSERA_INLINE V interleave_low(V a, V b) {
  return shuffle(a, b, [](int i) { return i / 2 + i % 2 * V::kLanes; });
}

template <Vector V>
TESSERA_INLINE V interleave_high(V a, V b) {
  return shuffle(a, b, [](int i) { return (V::kLanes + i) / 2 + i % 2 * V::kLanes; });
}

template <int kParity, Vector V>
TESSERA_INLINE V lanes_of_parity(V a, V b) {
  if constexpr (kVectorBytes == 32 && sizeof(V) == 32 && V::kLanes == 8) {
    // One shuffle within the halves and one of pairs. GCC would permute both vectors, and blend.
    const V by_halves =
        shuffle(a, b, [](int i) { return i / 4 * 4 + i % 4 / 2 * 8 + i % 2 * 2 + kParity; });
    const auto pairs = __builtin_bit_cast(Vec<double>, by_halves);
    return __builtin_bit_cast(V, shuffle(pairs, pairs, [](int i) { return i % 2 * 2 + i / 2; }));
  } else {
    return shuffle(a, b, [](int i) { return 2 * i + kParity; });
  }
}

// a0 a2 ... b0 b2 ..., and a1 a3 ... b1 b3 ...
template <Vector V>
TESSERA_INLINE V even_lanes(V a, V b) {
  return lanes_of_parity<0>(a, b);
}

template <Vector V>
TESSERA_INLINE V odd_lanes(V a, V b) {
  return lanes_of_parity<1>(a, b);
}

template <Vector V>
TESSERA_INLINE auto lower_half(V x) {
  return shuffle<V::kLanes / 2>(x, x, [](int i) { return i; });
}

template <Vector V>
TESSERA_INLINE auto upper_half(V x) {
  return shuffle<V::kLanes / 2>(x, x, [](int i) { return V::kLanes / 2 + i; });
}

template <Vector V>
TESSERA_INLINE auto concatenate(V lower, V upper) {
  return shuffle<2 * V::kLanes>(lower, upper, [](int i) { return i; });
}

// Lane i of the result is lane `index[i] % N` of `table`.
template <typename T, int N>
TESSERA_INLINE Vec<T, N> permute(Vec<T, N> table, Vec<IntFor<T>, N> index) {
#ifdef __clang__
  Vec<T, N> result = 0;
  for (int i = 0; i < N; ++i) result.raw[i] = table[index[i] & (N - 1)];
  return result;
#else
  return Vec<T, N>(__builtin_shuffle(table.raw, index.raw));
#endif
}

// The same for a table of two vectors, which AVX-512 does in one instruction.
template <typename T, int N>
TESSERA_INLINE Vec<T, N> permute(Vec<T, N> lower, Vec<T, N> upper, Vec<IntFor<T>, N> index) {
#ifdef __clang__
  return select((index & N) == 0, permute(lower, index), permute(upper, index));
#else
  return Vec<T, N>(__builtin_shuffle(lower.raw, upper.raw, index.raw));
#endif
}

// Transposes a square block in place.
template <typename T, int N>
TESSERA_INLINE void transpose(Vec<T, N> (&block)[N]) {
  // Interleaving row i with row i + N/2, log2(N) times over, is a transposition. That takes one
  // instruction per row and round, except with AVX2, whose shuffles stay within 16 bytes. There,
  // the rounds are done within the halves, which then change places.
  constexpr int kSide = kVectorBytes == 32 && sizeof(T) * N == 32 ? N / 2 : N;
#pragma GCC unroll 8
  for (int width = 1; width < kSide; width *= 2) {
    Vec<T, N> next[N];
#pragma GCC unroll 32
    for (int row = 0; row < N; row += 2) {
      const int first = row / kSide * kSide + row % kSide / 2;
      const Vec<T, N> a = block[first];
      const Vec<T, N> b = block[first + kSide / 2];
      next[row] =
          shuffle(a, b, [](int i) { return i / kSide * kSide + i % kSide / 2 + i % 2 * N; });
      next[row + 1] = shuffle(
          a, b, [](int i) { return i / kSide * kSide + (kSide + i % kSide) / 2 + i % 2 * N; });
    }
#pragma GCC unroll 64
    for (int row = 0; row < N; ++row) block[row] = next[row];
  }
  if constexpr (kSide < N) {
#pragma GCC unroll 16
    for (int row = 0; row < kSide; ++row) {
      const Vec<T, N> a = block[row];
      const Vec<T, N> b = block[row + kSide];
      block[row] = concatenate(lower_half(a), lower_half(b));
      block[row + kSide] = concatenate(upper_half(a), upper_half(b));
    }
  }
}

// Combines the lanes pairwise with `combine`, which takes two vectors of any length.
template <Vector V, typename Combine>
TESSERA_INLINE typename V::Element reduce(V x, const Combine& combine) {
  if constexpr (V::kLanes == 2) {
    return combine(x, shuffle(x, x, [](int i) { return 1 - i; }))[0];
  } else {
    return reduce(combine(lower_half(x), upper_half(x)), combine);
  }
}

template <Vector V>
TESSERA_INLINE typename V::Element reduce_sum(V x) {
  return reduce(x, [](auto a, auto b) { return a + b; });
}

// As with min and max, a NaN may be dropped.
template <Vector V>
TESSERA_INLINE typename V::Element reduce_min(V x) {
  return reduce(x, [](auto a, auto b) { return min(a, b); });
}

template <Vector V>
TESSERA_INLINE typename V::Element reduce_max(V x) {
  return reduce(x, [](auto a, auto b) { return max(a, b); });
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
