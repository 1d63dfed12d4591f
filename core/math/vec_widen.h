// Loading 16-bit floats as a vector of float32, for kernels that read them only once or twice.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/float16.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

using HalfWords = Vec<std::uint16_t, Vec<float>::kLanes>;

TESSERA_INLINE Vec<float> widen(HalfWords words, BFloat16 /*format*/) {
  return bit_cast<float>(convert<std::uint32_t>(words) << 16);
}

TESSERA_INLINE Vec<float> widen(HalfWords words, Float16 /*format*/) {
#if defined(__AVX512F__)
  return Vec<float>(_mm512_maskz_cvtph_ps(0xffff, __m256i(words.raw)));
#elif defined(__AVX2__)
  return Vec<float>(_mm256_cvtph_ps(__m128i(words.raw)));
#else
  // As Float16 converts itself.
  using Bits = Vec<std::int32_t>;
  const Bits bits = convert<std::int32_t>(words);
  const Bits magnitude = bits & 0x7fff;
  const Bits normal = (magnitude << 13) + select(magnitude < 0x7c00, Bits(112 << 23), 224 << 23);
  const Bits subnormal = bit_cast<std::int32_t>(convert<float>(magnitude) * 0x1p-24);
  return bit_cast<float>(((bits & 0x8000) << 16) | select(magnitude < 0x400, subnormal, normal));
#endif
}

// Vec<T>::load, from elements of T itself or, if that is float, of a 16-bit float.
template <typename T, typename From>
TESSERA_INLINE Vec<T> load_as(const From* from, std::int64_t count = Vec<T>::kLanes) {
  if constexpr (std::is_same_v<From, T>) {
    return Vec<T>::load(from, count);
  } else {
    return widen(HalfWords::load(reinterpret_cast<const std::uint16_t*>(from), count), From{});
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
