// Loading pixels as the type that a resize computes in, and storing them from it. Only `cpu_srcs`
// may include this.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/float16.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vec_widen.h"

namespace tessera::internal::resize {
inline namespace TESSERA_ISA {

template <typename Pixel>
using RealFor = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;

template <typename Pixel>
using VecFor = math::Vec<RealFor<Pixel>>;

inline constexpr int kFloatLanes = math::Vec<float>::kLanes;
using Words = math::Vec<std::uint32_t>;
using math::HalfWords;

// Each lane of `x` fits, which spares AVX2 the masking that a conversion would need.
TESSERA_INLINE HalfWords narrow(Words x) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return HalfWords(HalfWords::Raw(
      _mm_packus_epi32(__m128i(math::lower_half(x).raw), __m128i(math::upper_half(x).raw))));
#else
  return math::convert<std::uint16_t>(x);
#endif
}

// Rounds and saturates. `x` is within the range of int16.
TESSERA_INLINE void store_bytes(math::Vec<float> x, std::uint8_t* to) {
#if defined(__AVX512F__)
  const __m512i whole = _mm512_maskz_cvtps_epi32(0xffff, math::max(x, 0).raw);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtusepi32_epi8(0xffff, whole));
#elif defined(__AVX2__)
  const __m256i whole = _mm256_cvtps_epi32(x.raw);
  const __m128i shorts =
      _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
  _mm_storeu_si64(to, _mm_packus_epi16(shorts, shorts));
#elif defined(__SSE4_2__)
  const __m128i whole = _mm_cvtps_epi32(x.raw);
  const __m128i shorts = _mm_packs_epi32(whole, whole);
  _mm_storeu_si32(to, _mm_packus_epi16(shorts, shorts));
#else
  math::convert<std::uint8_t>(math::round(math::min(math::max(x, 0), 255))).store(to);
#endif
}

template <typename Pixel>
TESSERA_INLINE RealFor<Pixel> to_real(Pixel pixel) {
  return static_cast<RealFor<Pixel>>(pixel);
}

template <typename Pixel>
TESSERA_INLINE Pixel to_pixel(RealFor<Pixel> x) {
  if constexpr (std::is_same_v<Pixel, std::uint8_t>) {
    return static_cast<Pixel>(__builtin_rintf(x < 0 ? 0 : x < 255 ? x : 255));
  } else {
    return static_cast<Pixel>(x);
  }
}

template <typename Pixel>
TESSERA_INLINE VecFor<Pixel> load_pixels(const Pixel* from) {
  if constexpr (std::is_same_v<Pixel, std::uint8_t>) {
    return math::convert<float>(math::Vec<std::uint8_t, kFloatLanes>::load(from));
  } else {
    return math::load_as<RealFor<Pixel>>(from);
  }
}

template <typename Pixel>
TESSERA_INLINE void store_pixels(VecFor<Pixel> x, Pixel* to) {
  if constexpr (std::is_floating_point_v<Pixel>) {
    x.store(to);
  } else if constexpr (std::is_same_v<Pixel, std::uint8_t>) {
    store_bytes(x, to);
  } else if constexpr (std::is_same_v<Pixel, BFloat16>) {
    // A NaN that comes of bfloat16 pixels has no low bits, so rounding leaves it as it is.
    const Words bits = math::bit_cast<std::uint32_t>(x);
    narrow((bits + 0x7fff + ((bits >> 16) & 1)) >> 16).store(&to->bits);
  } else {
#if defined(__AVX512F__)
    const __m256i halves = _mm512_maskz_cvtps_ph(0xffff, x.raw, _MM_FROUND_TO_NEAREST_INT);
    HalfWords(HalfWords::Raw(halves)).store(&to->bits);
#elif defined(__AVX2__)
    HalfWords(HalfWords::Raw(_mm256_cvtps_ph(x.raw, _MM_FROUND_TO_NEAREST_INT))).store(&to->bits);
#else
    for (int lane = 0; lane < kFloatLanes; ++lane) to[lane].bits = Float16(x[lane]).bits;
#endif
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::resize
