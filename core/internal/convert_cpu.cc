// Conversion between dtypes. These are plain loops for the compiler to vectorise: it plans the
// steps of each widening and narrowing better than one generic formula does.

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/core/math/round_in_halves.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {
namespace {

// Bools are read and written as bytes, which vectorise.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <typename To, typename From>
Stored<To> convert_element(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // As with PyTorch on x86-64, what does not fit gives the least Int, and a narrower To wraps.
    using Int = std::conditional_t<sizeof(To) == 8, std::int64_t, std::int32_t>;
    constexpr auto kLeast = static_cast<From>(sizeof(To) == 8 ? INT64_MIN : INT32_MIN);
    const bool fits = (value > kLeast) & (value < -kLeast);
    return static_cast<To>(static_cast<Int>(fits ? value : kLeast));
  } else {
    return static_cast<To>(value);
  }
}

// Converts as many elements as the processor's own float16 instructions can, and returns that.
template <typename To, typename From>
std::int64_t convert_with_f16c([[maybe_unused]] To* to, [[maybe_unused]] const From* from,
                               [[maybe_unused]] std::int64_t count) {
  std::int64_t i = 0;
#ifdef __F16C__
  for (; i + 8 <= count; i += 8) {
    if constexpr (std::is_same_v<From, Float16>) {
      const __m128i narrow = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(narrow));
    } else {
      const __m128i narrow = _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), narrow);
    }
  }
#endif
  return i;
}

// A caller converts a tile and then computes, which leaves the memory idle. So the two loops below
// fetch the next tile.
[[maybe_unused]] constexpr std::int64_t kElementsAhead = kTileElements;

// How many of its elements such a loop fetches ahead of. Under half a tile is a tensor's last or
// only piece, and over a tile is probably all of it.
[[maybe_unused]] std::int64_t fetching_part(std::int64_t count) {
  if (count > kTileElements) return count - kElementsAhead;
  return count > kTileElements / 2 ? count : 0;
}

// One shuffle for each vector of bfloat16, where the compiler takes three steps. Returns how far it
// got.
std::int64_t widen_by_shuffles([[maybe_unused]] float* to, [[maybe_unused]] const BFloat16* from,
                               [[maybe_unused]] std::int64_t count) {
  std::int64_t i = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i into_high_halves = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706, -1,
                                                     0x908, -1, 0xb0a, -1, 0xd0c, -1, 0xf0e);
  const std::int64_t fetching = fetching_part(count);
  for (; i + 32 <= count; i += 32) {
    if (i < fetching) __builtin_prefetch(from + i + kElementsAhead);
    for (std::int64_t j = i; j < i + 32; j += 8) {
      const __m128i narrow = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + j));
      const __m256i wide =
          _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(narrow), into_high_halves);
      _mm256_storeu_ps(to + j, __m256(wide));
    }
  }
#endif
  return i;
}

// Two vectors at a time. Returns how far it got, which is nowhere if there is a NaN.
std::int64_t round_by_pairs([[maybe_unused]] BFloat16* to, [[maybe_unused]] const float* from,
                            [[maybe_unused]] std::int64_t count) {
  std::int64_t i = 0;
#ifdef TESSERA_ROUNDS_IN_HALVES
  using V = math::Vec<float>;
  constexpr std::int64_t kPair = std::int64_t{2} * V::kLanes;
  auto unordered = V::first(0);
  const std::int64_t fetching = fetching_part(count);
  for (; i + kPair <= count; i += kPair) {
    if (i < fetching) __builtin_prefetch(to + i + kElementsAhead);
    const V x = V::load(from + i);
    const V y = V::load(from + i + V::kLanes);
    unordered = unordered | either_is_nan(x, y);
    round_in_halves(x, y).store(&to[i].bits);
  }
  if (any(unordered)) return 0;
#endif
  return i;
}

// Before AVX-512, vectors convert between reals and int32 but not int64. Most int64 values are
// small, so this goes by way of int32 for as long as they are, and returns how far it got.
template <typename To, typename From>
std::int64_t convert_through_int32(To* __restrict to, const From* __restrict from,
                                   std::int64_t count) {
  constexpr std::int64_t kBlock = 128;  // spreads the cost of the test over several vectors
  constexpr auto kLimit = static_cast<From>(std::int64_t{1} << 31);
  std::int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    using V = math::Vec<From>;
    typename V::Mask small = V::first(V::kLanes);
    for (std::int64_t i = done; i < done + kBlock; i += V::kLanes) {
      const V x = V::load(from + i);
      small = small & (x > -kLimit) & (x < kLimit);
    }
    if (!all(small)) break;
    for (std::int64_t i = done; i < done + kBlock; ++i) {
      to[i] = static_cast<To>(static_cast<std::int32_t>(from[i]));
    }
  }
  return done;
}

template <typename To, typename From>
[[gnu::noinline]] void convert_all(Stored<To>* __restrict to, const From* __restrict from,
                                   std::int64_t count) {
  std::int64_t i = 0;
  if constexpr (std::is_same_v<To, Float16> || std::is_same_v<From, Float16>) {
    i = convert_with_f16c(to, from, count);
  } else if constexpr (std::is_same_v<To, float> && std::is_same_v<From, BFloat16>) {
    i = widen_by_shuffles(to, from, count);
  } else if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, float>) {
    i = round_by_pairs(to, from, count);
  } else if constexpr (math::kVectorBytes < 64 &&
                       ((std::is_same_v<To, std::int64_t> && std::is_floating_point_v<From>) ||
                        (std::is_same_v<From, std::int64_t> && std::is_floating_point_v<To>))) {
    i = convert_through_int32(to, from, count);
  }
  for (; i < count; ++i) {
    if constexpr (std::is_class_v<To>) {
      to[i].bits = To(from[i]).bits;  // a copy of the whole struct would not vectorise
    } else {
      to[i] = convert_element<To>(from[i]);
    }
  }
}

}  // namespace

template <typename Isa>
void convert_row_cpu(Isa, void* to, DType to_dtype, const void* from, DType from_dtype,
                     std::int64_t count) {
  visit_dtype(to_dtype, [&]<typename To>(To) {
    visit_dtype(from_dtype, [&]<typename From>(From) {
      if constexpr ((std::is_arithmetic_v<To> && std::is_arithmetic_v<From>) ||
                    std::is_same_v<To, float> || std::is_same_v<From, float>) {
        convert_all<To>(static_cast<Stored<To>*>(to), static_cast<const Stored<From>*>(from),
                        count);
      }
    });
  });
}

template void convert_row_cpu(ThisIsa, void*, DType, const void*, DType, std::int64_t);

}  // namespace tessera::internal
