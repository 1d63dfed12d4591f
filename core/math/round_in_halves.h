// Rounding two vectors to bfloat16 at once, with the halves of each float in 16-bit lanes. That
// takes half the steps of rounding each. For `cpu_srcs` only, and only with AVX2 but no AVX-512.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
#define TESSERA_ROUNDS_IN_HALVES

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

TESSERA_INLINE Vec<float>::Mask either_is_nan(Vec<float> x, Vec<float> y) {
  return __builtin_bit_cast(Vec<float>::Mask, _mm256_cmp_ps(x.raw, y.raw, _CMP_UNORD_Q));
}

// The bits that BFloat16's constructor gives for `x` and then for `y`, apart from NaN.
TESSERA_INLINE Vec<std::uint16_t> round_in_halves(Vec<float> x, Vec<float> y) {
  using Halves = Vec<std::int16_t>;
  const __m256i lows_first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const __m256i a = _mm256_shuffle_epi8(__m256i(x.raw), lows_first);
  const __m256i b = _mm256_shuffle_epi8(__m256i(y.raw), lows_first);
  const Halves low(Halves::Raw(_mm256_unpacklo_epi64(a, b)));
  const Halves high(Halves::Raw(_mm256_unpackhi_epi64(a, b)));
  // What lies beyond a half is positive with its top bit flipped, and so is a half after an odd.
  const Halves::Mask up = ((low ^ INT16_MIN) | (high & 1)) > 0;
  const auto rounded = __m256i((high - Halves(up.raw)).raw);
  return __builtin_bit_cast(Vec<std::uint16_t>, _mm256_permute4x64_epi64(rounded, 0xd8));
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math

#endif
