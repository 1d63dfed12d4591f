// Loading and storing vectors of the type that a dtype computes in. Only `cpu_srcs` may include
// this, and they have the 16-bit floats from AVX2 on.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/float16.h"
#include "tessera/core/math/round_in_halves.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::normalization {
inline namespace TESSERA_ISA {

template <typename Stored>
using Computed = std::conditional_t<sizeof(Stored) == 2, float, Stored>;

template <int N>
using Halves = math::Vec<std::uint16_t, N>;

#ifdef __F16C__
// These round as the conversions in core/float16.h do.
template <int N>
TESSERA_INLINE math::Vec<float, N> widen(BFloat16 /*type*/, Halves<N> x) {
  return math::bit_cast<float>(math::convert<std::int32_t>(x) << 16);
}

template <int N>
TESSERA_INLINE Halves<N> narrow(BFloat16 /*type*/, math::Vec<float, N> x) {
  const auto bits = math::bit_cast<std::uint32_t>(x);
  const auto rounded = select(is_nan(x), 0x7fc0, (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
  if constexpr (N == 8) {  // the compiler does not know that the upper bits are zero
    return Halves<N>(typename Halves<N>::Raw(
        _mm_packus_epi32(__m128i(lower_half(rounded).raw), __m128i(upper_half(rounded).raw))));
  } else {
    return math::convert<std::uint16_t>(math::bit_cast<std::int32_t>(rounded));
  }
}

template <int N>
TESSERA_INLINE math::Vec<float, N> widen(Float16 type, Halves<N> x) {
  if constexpr (N == 8) {
    return math::Vec<float, N>(_mm256_cvtph_ps(__m128i(x.raw)));
  } else {
    return concatenate(widen(type, lower_half(x)), widen(type, upper_half(x)));
  }
}

template <int N>
TESSERA_INLINE Halves<N> narrow(Float16 type, math::Vec<float, N> x) {
  if constexpr (N == 8) {
    return Halves<N>(typename Halves<N>::Raw(_mm256_cvtps_ph(x.raw, _MM_FROUND_TO_NEAREST_INT)));
  } else {
    return concatenate(narrow(type, lower_half(x)), narrow(type, upper_half(x)));
  }
}
#endif

// As Vec::load and Vec::store.
template <typename Stored>
TESSERA_INLINE math::Vec<Computed<Stored>> load_stored(const Stored* from, std::int64_t count) {
  using V = math::Vec<Computed<Stored>>;
  if constexpr (sizeof(Stored) == 2) {
    return widen(Stored{},
                 Halves<V::kLanes>::load(reinterpret_cast<const std::uint16_t*>(from), count));
  } else {
    return V::load(from, count);
  }
}

template <typename Stored>
TESSERA_INLINE void store_stored(Stored* to, math::Vec<Computed<Stored>> x, std::int64_t count) {
  if constexpr (sizeof(Stored) == 2) {
    narrow(Stored{}, x).store(reinterpret_cast<std::uint16_t*>(to), count);
  } else {
    x.store(to, count);
  }
}

// The same for whole vectors that follow each other.
template <typename Stored, int kCount>
TESSERA_INLINE void store_stored(Stored* to, const math::Vec<Computed<Stored>> (&vectors)[kCount]) {
#ifdef TESSERA_ROUNDS_IN_HALVES
  if constexpr (std::is_same_v<Stored, BFloat16> && kCount == 2) {
    if (!any(either_is_nan(vectors[0], vectors[1]))) [[likely]] {
      return round_in_halves(vectors[0], vectors[1]).store(&to->bits);
    }
  }
#endif
  constexpr std::int64_t kLanes = math::Vec<Computed<Stored>>::kLanes;
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) store_stored(to + i * kLanes, vectors[i], kLanes);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::normalization
