// Loading each lane of a vector from an address of its own. This costs about a cycle per lane, so
// a load and a permute (vec_shuffle.h) beat it whenever the addresses are close together.

#pragma once

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// `base[index[i]]` in each lane where `mask` is true. The others are zero, and read nothing.
template <typename T, typename Index, int N>
TESSERA_INLINE Vec<T, N> gather(const T* base, Vec<Index, N> index, Mask<IntFor<T>, N> mask) {
  using Raw [[maybe_unused]] = RawVector<T, N>;
  [[maybe_unused]] constexpr int kShape = sizeof(Index) == 4 ? sizeof(Raw) + sizeof(T) : 0;
#if defined(__AVX512F__)
  if constexpr (kShape == 64 + 4) {
    return Vec<T, N>(Raw(_mm512_mask_i32gather_epi32(
        __m512i{}, _mm512_movepi32_mask(__m512i(mask.raw)), __m512i(index.raw), base, 4)));
  }
  if constexpr (kShape == 64 + 8) {
    return Vec<T, N>(Raw(_mm512_mask_i32gather_epi64(
        __m512i{}, _mm512_movepi64_mask(__m512i(mask.raw)), __m256i(index.raw), base, 8)));
  }
#endif
#if defined(__AVX2__)
  if constexpr (kShape == 32 + 4) {
    return Vec<T, N>(Raw(_mm256_mask_i32gather_ps(__m256{}, reinterpret_cast<const float*>(base),
                                                  __m256i(index.raw), __m256(mask.raw), 4)));
  }
  if constexpr (kShape == 32 + 8) {
    return Vec<T, N>(Raw(_mm256_mask_i32gather_pd(__m256d{}, reinterpret_cast<const double*>(base),
                                                  __m128i(index.raw), __m256d(mask.raw), 8)));
  }
#endif
  Vec<T, N> result = 0;
#pragma GCC unroll 16
  for (int i = 0; i < N; ++i) result.raw[i] = mask.raw[i] != 0 ? base[index[i]] : T{0};
  return result;
}

template <typename T, typename Index, int N>
TESSERA_INLINE Vec<T, N> gather(const T* base, Vec<Index, N> index) {
  return gather(base, index, Vec<T, N>::first(N));
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
