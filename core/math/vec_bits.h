// The lanes of a mask as the bits of an integer.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Bit i is set if lane i is true.
template <typename Int, int N>
TESSERA_INLINE std::uint64_t to_bits(Mask<Int, N> mask) {
  [[maybe_unused]] constexpr int kShape = sizeof(mask) + sizeof(Int);
#if defined(__AVX512F__)
  if constexpr (kShape == 64 + 1) return _mm512_movepi8_mask(__m512i(mask.raw));
  if constexpr (kShape == 64 + 2) return _mm512_movepi16_mask(__m512i(mask.raw));
  if constexpr (kShape == 64 + 4) return _mm512_movepi32_mask(__m512i(mask.raw));
  if constexpr (kShape == 64 + 8) return _mm512_movepi64_mask(__m512i(mask.raw));
#endif
#if defined(__AVX2__)
  if constexpr (kShape == 32 + 1)
    return static_cast<unsigned>(_mm256_movemask_epi8(__m256i(mask.raw)));
  if constexpr (kShape == 32 + 2) {
    const auto lanes = __m256i(mask.raw);
    return _mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
  }
  if constexpr (kShape == 32 + 4) return _mm256_movemask_ps(__m256(mask.raw));
  if constexpr (kShape == 32 + 8) return _mm256_movemask_pd(__m256d(mask.raw));
#endif
#if defined(__SSE4_2__)
  if constexpr (sizeof(mask) == 16) {
    if constexpr (N == 16) return _mm_movemask_epi8(__m128i(mask.raw));
    if constexpr (N == 8) return _mm_movemask_epi8(_mm_packs_epi16(__m128i(mask.raw), __m128i{}));
    if constexpr (N == 4) return _mm_movemask_ps(__m128(mask.raw));
    if constexpr (N == 2) return _mm_movemask_pd(__m128d(mask.raw));
  }
#endif
  std::uint64_t bits = 0;
  for (int i = 0; i < N; ++i) bits |= static_cast<std::uint64_t>(mask.raw[i] & 1) << i;
  return bits;
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
