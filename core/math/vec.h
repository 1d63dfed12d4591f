// Vec<T>: one SIMD register of the instruction set that this file is being compiled for.
//
//   using V = math::Vec<float>;
//   const V x = V::load(input + i);
//   select(x < 0, fma(x, slope, bias), x).store(output + i);
//
// Only `cpu_srcs` may include this (see core/internal/isa.h). A Vec wraps the compiler's vector
// type, which is also what an Eigen packet is, so the two convert for free. Numbers broadcast, and
// integer arithmetic wraps. Everything here is exact or correctly rounded; the functions that
// approximate, and take Eigen's compile time with them, are in other headers.

#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE4_2__)
#include <nmmintrin.h>  // a tenth of the compile time
#endif

// A kernel's speed must not depend on the inliner's mood.
#define TESSERA_INLINE [[gnu::always_inline]] inline

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

inline constexpr int kVectorRegisters = kVectorBytes == 64 ? 32 : 16;

// Whether loading or storing part of a vector costs no more than all of it.
inline constexpr bool kHasMaskedMoves = kVectorBytes == 64;

// Whether `fma` rounds once.
inline constexpr bool kHasFma = kVectorBytes > 16;

template <typename T, int N>
using RawVector [[gnu::vector_size(N * sizeof(T))]] = T;

// The signed integer as wide as T.
template <typename T>
using IntFor = std::conditional_t<sizeof(T) <= 2,
                                  std::conditional_t<sizeof(T) == 1, std::int8_t, std::int16_t>,
                                  std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

// The result of comparing vectors of any type as wide as Int.
template <typename Int, int N>
struct Mask {
  using Raw = RawVector<Int, N>;

  TESSERA_INLINE friend Mask operator&(Mask a, Mask b) { return {a.raw & b.raw}; }
  TESSERA_INLINE friend Mask operator|(Mask a, Mask b) { return {a.raw | b.raw}; }
  TESSERA_INLINE friend Mask operator^(Mask a, Mask b) { return {a.raw ^ b.raw}; }
  TESSERA_INLINE friend Mask operator!(Mask a) { return {~a.raw}; }

  Raw raw;  // all ones or all zeros in each lane
};

// A smaller N pairs a narrow type with a wide one: Vec<int32_t, Vec<double>::kLanes>.
template <typename T, int N = kVectorBytes / sizeof(T)>
struct Vec {
  using Element = T;
  using Raw = RawVector<T, N>;
  using Mask = math::Mask<IntFor<T>, N>;
  static constexpr int kLanes = N;
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;

  Vec() = default;
  TESSERA_INLINE explicit Vec(Raw lanes) : raw(lanes) {}

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  // NOLINTNEXTLINE(google-explicit-constructor): lets formulas say `0.5 * x`.
  TESSERA_INLINE Vec(Number value) : raw(static_cast<T>(value) - Raw{}) {}

  // 0, 1, 2, ...
  TESSERA_INLINE static Vec iota() {
    Raw lanes{};
#pragma GCC unroll 64
    for (int i = 0; i < N; ++i) lanes[i] = static_cast<T>(i);
    return Vec(lanes);
  }

  // True in the first `count` lanes; `count` is in [0, N].
  TESSERA_INLINE static Mask first(std::int64_t count) { return Vec<IntFor<T>, N>::iota() < count; }

  TESSERA_INLINE static Vec load(const T* from) {
    return Vec(*reinterpret_cast<const Loose*>(from));
  }
  TESSERA_INLINE void store(T* to) const { *reinterpret_cast<Loose*>(to) = raw; }

  // These touch only the first `count` elements, in [0, N]. The other lanes load as zero.
  TESSERA_INLINE static Vec load(const T* from, std::int64_t count);
  TESSERA_INLINE void store(T* to, std::int64_t count) const;

  // Stores around the cache. `to` is aligned to the vector, and `stream_fence()` follows the last.
  TESSERA_INLINE void stream(T* to) const;

  TESSERA_INLINE T operator[](int lane) const { return raw[lane]; }

  TESSERA_INLINE friend Vec operator+(Vec a, Vec b) {
    return Vec(Raw(a.wrapping() + b.wrapping()));
  }
  TESSERA_INLINE friend Vec operator-(Vec a, Vec b) {
    return Vec(Raw(a.wrapping() - b.wrapping()));
  }
  TESSERA_INLINE friend Vec operator*(Vec a, Vec b) {
    return Vec(Raw(a.wrapping() * b.wrapping()));
  }
  TESSERA_INLINE friend Vec operator/(Vec a, Vec b) { return Vec(a.raw / b.raw); }
  TESSERA_INLINE friend Vec operator-(Vec a) { return Vec(Raw(-a.wrapping())); }
  TESSERA_INLINE Vec& operator+=(Vec other) { return *this = *this + other; }
  TESSERA_INLINE Vec& operator-=(Vec other) { return *this = *this - other; }
  TESSERA_INLINE Vec& operator*=(Vec other) { return *this = *this * other; }

  // Integers only.
  TESSERA_INLINE friend Vec operator&(Vec a, Vec b) { return Vec(a.raw & b.raw); }
  TESSERA_INLINE friend Vec operator|(Vec a, Vec b) { return Vec(a.raw | b.raw); }
  TESSERA_INLINE friend Vec operator^(Vec a, Vec b) { return Vec(a.raw ^ b.raw); }
  TESSERA_INLINE friend Vec operator~(Vec a) { return Vec(~a.raw); }
  TESSERA_INLINE friend Vec operator<<(Vec a, int bits) { return Vec(Raw(a.wrapping() << bits)); }
  TESSERA_INLINE friend Vec operator>>(Vec a, int bits) { return Vec(a.raw >> bits); }

  TESSERA_INLINE friend Mask operator==(Vec a, Vec b) { return {RawMask(a.raw == b.raw)}; }
  TESSERA_INLINE friend Mask operator!=(Vec a, Vec b) { return {RawMask(a.raw != b.raw)}; }
  TESSERA_INLINE friend Mask operator<(Vec a, Vec b) { return {RawMask(a.raw < b.raw)}; }
  TESSERA_INLINE friend Mask operator<=(Vec a, Vec b) { return {RawMask(a.raw <= b.raw)}; }
  TESSERA_INLINE friend Mask operator>(Vec a, Vec b) { return {RawMask(a.raw > b.raw)}; }
  TESSERA_INLINE friend Mask operator>=(Vec a, Vec b) { return {RawMask(a.raw >= b.raw)}; }

  Raw raw;

 private:
  using RawMask = typename Mask::Raw;
  using Loose [[gnu::vector_size(N * sizeof(T)), gnu::aligned(1), gnu::may_alias]] = T;

  TESSERA_INLINE auto wrapping() const {
    if constexpr (kIsFloat) {
      return raw;
    } else {
      return __builtin_bit_cast(RawVector<std::make_unsigned_t<T>, N>, raw);
    }
  }
};

template <typename V>
concept Vector = requires { V::kLanes; };

// A parameter that takes a V or a number, and plays no part in deducing V.
template <typename V>
using Like = std::type_identity_t<V>;

// Copies fewer than N elements, with one move per bit of `count`: a call would spill every vector.
template <int N, typename T>
TESSERA_INLINE void copy_first(T* to, const T* from, std::int64_t count) {
  if constexpr (N > 1) {
    const std::int64_t half = count & (N / 2);
    if (half != 0) __builtin_memcpy(to, from, N / 2 * sizeof(T));
    copy_first<N / 2>(to + half, from + half, count);
  }
}

// Reads fewer than kMost bytes, at most 16, as two words that overlap, and zeros after them. A copy
// in pieces would stall the load of the whole vector.
template <int kMost>
TESSERA_INLINE RawVector<std::uint64_t, 2> load_bytes(const void* from, std::int64_t bytes) {
  const auto word = [&]<typename Word>(Word bits, std::int64_t at) __attribute__((always_inline)) {
    __builtin_memcpy(&bits, static_cast<const char*>(from) + at, sizeof(Word));
    return std::uint64_t{bits};
  };
  const auto join = [&]<typename Word>(Word type) __attribute__((always_inline)) {
    const std::int64_t last = bytes - std::int64_t{sizeof(Word)};
    return word(type, 0) | word(type, last) << 8 * last;
  };
  using Words = RawVector<std::uint64_t, 2>;
  if (kMost > 8 && bytes >= 8) {
    return Words{word(std::uint64_t{}, 0),
                 word(std::uint64_t{}, bytes - 8) >> 8 >> 8 * (15 - bytes)};
  }
  if (kMost > 4 && bytes >= 4) return Words{join(std::uint32_t{}), 0};
  if (kMost > 2 && bytes >= 2) return Words{join(std::uint16_t{}), 0};
  return Words{bytes > 0 ? word(std::uint8_t{}, 0) : 0, 0};
}

template <typename T, int N>
TESSERA_INLINE Vec<T, N> Vec<T, N>::load(const T* from, std::int64_t count) {
  if (__builtin_constant_p(count) != 0 && count == N) return load(from);
#if defined(__AVX512F__)
  const std::uint64_t bytes = _bzhi_u64(~std::uint64_t{0}, count * sizeof(T));
  if constexpr (sizeof(Raw) == 64) return Vec(Raw(_mm512_maskz_loadu_epi8(bytes, from)));
  if constexpr (sizeof(Raw) == 32) return Vec(Raw(_mm256_maskz_loadu_epi8(bytes, from)));
  if constexpr (sizeof(Raw) == 16) return Vec(Raw(_mm_maskz_loadu_epi8(bytes, from)));
#elif defined(__AVX2__)
  if constexpr (sizeof(Raw) == 32 && sizeof(T) >= 4) {
    return Vec(Raw(_mm256_maskload_epi32(reinterpret_cast<const int*>(from),
                                         __builtin_bit_cast(__m256i, first(count)))));
  }
#endif
  if (count == N) return load(from);
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (sizeof(Raw) == 32) {
    const std::int64_t half = count & (N / 2);
    const auto rest = __m128i(load_bytes<16>(from + half, (count - half) * sizeof(T)));
    if (half == 0) return Vec(Raw(_mm256_zextsi128_si256(rest)));
    return Vec(
        Raw(_mm256_set_m128i(rest, _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)))));
  }
#endif
  if constexpr (sizeof(Raw) <= 16 && !kHasMaskedMoves) {
    const auto words = load_bytes<sizeof(Raw)>(from, count * sizeof(T));
    return load(reinterpret_cast<const T*>(&words));
  }
  T lanes[N] = {};
  copy_first<N>(lanes, from, count);
  return load(lanes);
}

// AVX2's masked store is left out: it takes dozens of cycles on AMD processors.
template <typename T, int N>
TESSERA_INLINE void Vec<T, N>::store(T* to, std::int64_t count) const {
  if (__builtin_constant_p(count) != 0 && count == N) return store(to);
#if defined(__AVX512F__)
  const std::uint64_t bytes = _bzhi_u64(~std::uint64_t{0}, count * sizeof(T));
  if constexpr (sizeof(Raw) == 64) return _mm512_mask_storeu_epi8(to, bytes, __m512i(raw));
  if constexpr (sizeof(Raw) == 32) return _mm256_mask_storeu_epi8(to, bytes, __m256i(raw));
  if constexpr (sizeof(Raw) == 16) return _mm_mask_storeu_epi8(to, bytes, __m128i(raw));
#endif
  if (count == N) return store(to);
  T lanes[N];
  store(lanes);
  copy_first<N>(to, lanes, count);
}

template <typename T, int N>
TESSERA_INLINE void Vec<T, N>::stream(T* to) const {
#if defined(__AVX512F__)
  if constexpr (sizeof(Raw) == 64) {
    return _mm512_stream_si512(reinterpret_cast<__m512i*>(to), __m512i(raw));
  }
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(Raw) == 32) {
    return _mm256_stream_si256(reinterpret_cast<__m256i*>(to), __m256i(raw));
  }
#endif
#if defined(__SSE4_2__)
  if constexpr (sizeof(Raw) == 16) {
    return _mm_stream_si128(reinterpret_cast<__m128i*>(to), __m128i(raw));
  }
#endif
  store(to);
}

TESSERA_INLINE void stream_fence() {
#if defined(__SSE4_2__)
  _mm_sfence();
#endif
}

// Whether any, or every, lane is true.
template <typename Int, int N>
TESSERA_INLINE bool any(Mask<Int, N> mask) {
#if defined(__AVX512F__)
  if constexpr (sizeof(mask) == 64) return _mm512_movepi8_mask(__m512i(mask.raw)) != 0;
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(mask) == 32) return _mm256_movemask_epi8(__m256i(mask.raw)) != 0;
#endif
#if defined(__SSE4_2__)
  if constexpr (sizeof(mask) == 16) return _mm_movemask_epi8(__m128i(mask.raw)) != 0;
#endif
  Int merged = 0;
  for (int i = 0; i < N; ++i) merged |= mask.raw[i];
  return merged != 0;
}

template <typename Int, int N>
TESSERA_INLINE bool all(Mask<Int, N> mask) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // GCC would negate a combination of masks by a blend.
  if constexpr (sizeof(mask) == 32) return _mm256_movemask_epi8(__m256i(mask.raw)) == -1;
#endif
  return !any(!mask);
}

// `mask ? a : b` in each lane. One of `a` and `b` may be a number.
template <Vector V>
TESSERA_INLINE V select(typename V::Mask mask, V a, Like<V> b) {
#if defined(__clang__) && __clang_major__ < 24 && defined(__AVX512F__)
  // Clang may merge the mask into a vpternlog that made an operand, as in copysign, and then gives
  // that the wrong truth table (LLVM issue 157929). This hides where the operands come from.
  if constexpr (sizeof(V) >= 16 && sizeof(V) <= 64) asm("" : "+v"(a.raw), "+v"(b.raw));
#endif
  return V(mask.raw ? a.raw : b.raw);
}

template <Vector V, typename Number>
  requires std::is_arithmetic_v<Number>
TESSERA_INLINE V select(typename V::Mask mask, Number a, V b) {
  return select(mask, V(a), b);
}

// The same bits as another type of the same width.
template <typename To, typename T, int N>
TESSERA_INLINE Vec<To, N> bit_cast(Vec<T, N> x) {
  return Vec<To, N>(__builtin_bit_cast(RawVector<To, N>, x.raw));
}

// Converts each lane as static_cast does. A float must be within the range of an integer To.
template <typename To, typename T, int N>
TESSERA_INLINE Vec<To, N> convert(Vec<T, N> x) {
  using Result = RawVector<To, N>;
  // Compilers do not vectorise a jump between the narrow types and anything but int32.
  constexpr bool kJumps = (sizeof(T) < 4) != (sizeof(To) < 4) && !std::is_same_v<T, std::int32_t> &&
                          !std::is_same_v<To, std::int32_t>;
  if constexpr (kJumps) {
    return convert<To>(convert<std::int32_t>(x));
  } else if constexpr (sizeof(T) == 4 && sizeof(To) == 1 && !kHasMaskedMoves) {
    return convert<To>(convert<std::int16_t>(x));
  } else if constexpr (sizeof(To) > sizeof(T) && sizeof(Result) <= kVectorBytes) {
    // GCC makes one instruction of this spelling, but widens by halves for the built-in below.
    return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
      return Vec<To, N>(Result{static_cast<To>(x.raw[I])...});
    }(std::make_integer_sequence<int, N>{});
  } else {
    return Vec<To, N>(__builtin_convertvector(x.raw, Result));
  }
}

// The same lanes, for vectors of another width of element.
template <typename To, typename Int, int N>
TESSERA_INLINE Mask<IntFor<To>, N> convert(Mask<Int, N> mask) {
  return {convert<IntFor<To>>(Vec<Int, N>(mask.raw)).raw};
}

// a * b + c; see kHasFma. The build turns contraction off, so this is the only way to get one.
template <Vector V>
TESSERA_INLINE V fma(V a, Like<V> b, Like<V> c) {
  [[maybe_unused]] constexpr int kShape = V::kIsFloat ? sizeof(V) + sizeof(typename V::Element) : 0;
#if defined(__AVX512F__)
  if constexpr (kShape == 64 + 4) return V(_mm512_fmadd_ps(a.raw, b.raw, c.raw));
  if constexpr (kShape == 64 + 8) return V(_mm512_fmadd_pd(a.raw, b.raw, c.raw));
#endif
#if defined(__AVX2__)
  if constexpr (kShape == 32 + 4) return V(_mm256_fmadd_ps(a.raw, b.raw, c.raw));
  if constexpr (kShape == 32 + 8) return V(_mm256_fmadd_pd(a.raw, b.raw, c.raw));
  if constexpr (kShape == 16 + 4) return V(_mm_fmadd_ps(a.raw, b.raw, c.raw));
  if constexpr (kShape == 16 + 8) return V(_mm_fmadd_pd(a.raw, b.raw, c.raw));
#endif
  return a * b + c;
}

// One instruction each: if either operand is NaN, the result is `b`.
template <Vector V>
TESSERA_INLINE V min(V a, Like<V> b) {
  return V(a.raw < b.raw ? a.raw : b.raw);
}

template <Vector V>
TESSERA_INLINE V max(V a, Like<V> b) {
  return V(a.raw > b.raw ? a.raw : b.raw);
}

template <Vector V>
TESSERA_INLINE typename V::Mask is_nan(V x) {
  const V same = x;
  return x != same;
}

// `magnitude` with the sign bit of `sign`.
template <Vector V>
TESSERA_INLINE V copysign(Like<V> magnitude, V sign) {
  using T = typename V::Element;
  const auto sign_bit = bit_cast<IntFor<T>>(V(-0.0));
  return bit_cast<T>((bit_cast<IntFor<T>>(magnitude) & ~sign_bit) |
                     (bit_cast<IntFor<T>>(sign) & sign_bit));
}

template <Vector V>
TESSERA_INLINE V abs(V x) {
  if constexpr (V::kIsFloat) {
    return copysign(x, V(0));
  } else {
    return std::is_signed_v<typename V::Element> ? max(x, -x) : x;
  }
}

// Applies a scalar function to each lane: what processors without the instruction fall back on.
template <Vector V, typename F>
TESSERA_INLINE V map_lanes(V x, const F& f) {
  for (int i = 0; i < V::kLanes; ++i) x.raw[i] = static_cast<typename V::Element>(f(x[i]));
  return x;
}

// The masked forms of AVX-512 intrinsics, here and below, avoid a false "uninitialized" warning.
template <Vector V>
TESSERA_INLINE V sqrt(V x) {
  [[maybe_unused]] constexpr int kShape = sizeof(V) + sizeof(typename V::Element);
#if defined(__AVX512F__)
  if constexpr (kShape == 64 + 4) return V(_mm512_maskz_sqrt_ps(0xffff, x.raw));
  if constexpr (kShape == 64 + 8) return V(_mm512_maskz_sqrt_pd(0xff, x.raw));
#endif
#if defined(__AVX2__)
  if constexpr (kShape == 32 + 4) return V(_mm256_sqrt_ps(x.raw));
  if constexpr (kShape == 32 + 8) return V(_mm256_sqrt_pd(x.raw));
#endif
#if defined(__SSE4_2__)
  if constexpr (kShape == 16 + 4) return V(_mm_sqrt_ps(x.raw));
  if constexpr (kShape == 16 + 8) return V(_mm_sqrt_pd(x.raw));
#endif
  return map_lanes(x, [](double lane) { return __builtin_sqrt(lane); });
}

// The values are x86's rounding controls, with exceptions suppressed.
enum class Rounding : std::uint8_t { kNearestEven = 8, kDown, kUp, kTowardZero };

template <Rounding kMode, Vector V>
TESSERA_INLINE V round_to_integer(V x) {
  if constexpr (!V::kIsFloat) return x;
  [[maybe_unused]] constexpr int kShape = V::kIsFloat ? sizeof(V) + sizeof(typename V::Element) : 0;
  [[maybe_unused]] constexpr int kControl = static_cast<int>(kMode);
#if defined(__AVX512F__)
  if constexpr (kShape == 64 + 4) return V(_mm512_maskz_roundscale_ps(0xffff, x.raw, kControl));
  if constexpr (kShape == 64 + 8) return V(_mm512_maskz_roundscale_pd(0xff, x.raw, kControl));
#endif
#if defined(__AVX2__)
  if constexpr (kShape == 32 + 4) return V(_mm256_round_ps(x.raw, kControl));
  if constexpr (kShape == 32 + 8) return V(_mm256_round_pd(x.raw, kControl));
#endif
#if defined(__SSE4_2__)
  if constexpr (kShape == 16 + 4) return V(_mm_round_ps(x.raw, kControl));
  if constexpr (kShape == 16 + 8) return V(_mm_round_pd(x.raw, kControl));
#endif
  return map_lanes(x, [](double lane) {
    if (kMode == Rounding::kDown) return __builtin_floor(lane);
    if (kMode == Rounding::kUp) return __builtin_ceil(lane);
    return kMode == Rounding::kTowardZero ? __builtin_trunc(lane) : __builtin_nearbyint(lane);
  });
}

template <Vector V>
TESSERA_INLINE V floor(V x) {
  return round_to_integer<Rounding::kDown>(x);
}

template <Vector V>
TESSERA_INLINE V ceil(V x) {
  return round_to_integer<Rounding::kUp>(x);
}

template <Vector V>
TESSERA_INLINE V trunc(V x) {
  return round_to_integer<Rounding::kTowardZero>(x);
}

// Halves go to the even neighbour.
template <Vector V>
TESSERA_INLINE V round(V x) {
  return round_to_integer<Rounding::kNearestEven>(x);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
