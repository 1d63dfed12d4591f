// Lets a functor read and write bfloat16 without a pass of conversion. For `cpu_srcs` only.
//
// A 32-bit lane holds two bfloat16: a shift makes a float of the even one, and a mask of the odd
// one. The functor runs on the even and on the odd elements, so nothing ever changes lanes.

#pragma once

#include <cstdint>

#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/pointwise/constant_reader.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename T>
struct Pairs {
  T even;
  T odd;
};

template <typename T>
TESSERA_INLINE Pairs<T> twice(T x) {
  return {x, x};
}

inline constexpr int kPairLanes = Vec<float>::kLanes;
using PairBits = Vec<std::uint32_t>;
using PairValues = Vec<std::uint16_t, 2 * kPairLanes>;
using PairBools = Vec<std::uint8_t, 2 * kPairLanes>;

// A functor says so if each result is zero or one of its arguments, but for the sign, and rounding
// the arguments first gives what rounding the result does. Its results then need no rounding.
template <typename Functor>
concept OnlySelects = Functor::kOnlySelects;

// The high half of each lane is what BFloat16's constructor gives.
TESSERA_INLINE PairBits round_high_half(Vec<float> x) {
  const PairBits bits = bit_cast<std::uint32_t>(x);
  return select(is_nan(x), 0x7fc00000U, bits + 0x7fffU + (bits >> 16 & 1U));
}

// Moves the low half of each lane to the high one, or leaves the lane as it is.
class Raiser {
 public:
#if defined(__AVX2__) && !defined(__AVX512F__)
  // Some processors take several cycles to shift by a count for each lane.
  TESSERA_INLINE explicit Raiser(bool raises)
      : control_((raises ? 0x01008080U : 0x03020100U) + (PairBits::iota() & 3U) * 0x04040404U) {}

  TESSERA_INLINE PairBits operator()(PairBits x) const {
    return PairBits(PairBits::Raw(_mm256_shuffle_epi8(__m256i(x.raw), __m256i(control_.raw))));
  }
#else
  TESSERA_INLINE explicit Raiser(bool raises) : control_(raises ? 16 : 0) {}

  TESSERA_INLINE PairBits operator()(PairBits x) const { return PairBits(x.raw << control_.raw); }
#endif

 private:
  PairBits control_;
};

// A repeated value is a float, which passes through unchanged unless `kRounds`.
template <bool kRounds>
TESSERA_INLINE Vec<float> read_repeated(const void* argument) {
  const Vec<float> value = *static_cast<const float*>(argument);
  return kRounds ? bit_cast<float>(round_high_half(value) & 0xffff0000U) : value;
}

template <typename Kind, bool kRounds>
class PairReader;

template <bool kRounds>
class PairReader<argument::Value, kRounds> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool repeats, bool is_fetched, Vec<float>& spare)
      : next_(static_cast<const std::uint16_t*>(argument)), ahead_(is_fetched ? kAheadBytes : 0) {
    if (repeats) {
      spare = read_repeated<kRounds>(argument);
      next_ = reinterpret_cast<const std::uint16_t*>(&spare);
      step_ = 0;
      raise_ = Raiser(false);
      mask_ = ~0U;
    }
  }

  TESSERA_INLINE void fetch_ahead() const { prefetch_ahead_of(next_, ahead_); }
  TESSERA_INLINE void step_back(std::int64_t count) { next_ -= step_ == 0 ? 0 : count; }

  TESSERA_INLINE Pairs<Vec<float>> read(std::int64_t count) {
    const PairValues stored = step_ == 0 ? PairValues::load(next_) : PairValues::load(next_, count);
    next_ += step_;
    const auto bits = __builtin_bit_cast(PairBits, stored);
    return {bit_cast<float>(raise_(bits)), bit_cast<float>(bits & mask_)};
  }

 private:
  Raiser raise_{true};
  PairBits mask_ = 0xffff0000U;
  const std::uint16_t* next_;
  std::int64_t ahead_;
  std::int64_t step_ = PairValues::kLanes;
};

template <bool kRounds>
class PairReader<argument::Condition, kRounds> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool repeats, bool is_fetched, Vec<float>& spare)
      : next_(static_cast<const std::uint8_t*>(argument)), ahead_(is_fetched ? kAheadBytes : 0) {
    if (repeats) {
      PairBools(*next_).store(reinterpret_cast<std::uint8_t*>(&spare));
      next_ = reinterpret_cast<const std::uint8_t*>(&spare);
      step_ = 0;
    }
  }

  TESSERA_INLINE void fetch_ahead() const { prefetch_ahead_of(next_, ahead_); }
  TESSERA_INLINE void step_back(std::int64_t count) { next_ -= step_ == 0 ? 0 : count; }

  TESSERA_INLINE Pairs<Vec<float>::Mask> read(std::int64_t count) {
    using Narrow = Vec<std::uint16_t, kPairLanes>;
    const auto both =
        convert<std::int32_t>(__builtin_bit_cast(Narrow, PairBools::load(next_, count)));
    next_ += step_;
    return {(both & 0xff) != 0, both > 0xff};
  }

 private:
  const std::uint8_t* next_;
  std::int64_t ahead_;
  std::int64_t step_ = PairBools::kLanes;
};

template <bool kRounds>
class PairReader<argument::Number, kRounds> : public ConstantReader<Pairs<Vec<float>>> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool /*repeats*/, bool /*is_fetched*/,
                            Vec<float>& /*spare*/)
      : ConstantReader{twice(read_repeated<kRounds>(argument))} {}
};

template <typename Enum, bool kRounds>
class PairReader<argument::Choice<Enum>, kRounds> : public ConstantReader<Pairs<Enum>> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool /*repeats*/, bool /*is_fetched*/,
                            Vec<float>& /*spare*/)
      : ConstantReader<Pairs<Enum>>{
            twice(static_cast<Enum>(*static_cast<const std::int64_t*>(argument)))} {}
};

// The high halves of the two, side by side.
TESSERA_INLINE PairValues high_halves(PairBits even, PairBits odd) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return __builtin_bit_cast(PairValues,
                            _mm256_blend_epi16(__m256i((even >> 16).raw), __m256i(odd.raw), 0xaa));
#else
  return __builtin_bit_cast(PairValues, even >> 16 | (odd & 0xffff0000U));
#endif
}

TESSERA_INLINE PairValues join_pairs(Vec<float> even, Vec<float> odd) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // Without masks it is cheaper to round both at once, in 16-bit lanes, unless one is NaN.
  if (_mm256_movemask_ps(_mm256_cmp_ps(even.raw, odd.raw, _CMP_UNORD_Q)) == 0) [[likely]] {
    using Halves = Vec<std::int16_t>;
    const PairBits a = bit_cast<std::uint32_t>(even);
    const PairBits b = bit_cast<std::uint32_t>(odd);
    const auto high = bit_cast<std::int16_t>(high_halves(a, b));
    const auto low = __builtin_bit_cast(
        Halves, _mm256_blend_epi16(__m256i(a.raw), __m256i((b << 16).raw), 0xaa));
    // What lies beyond a half is positive with its top bit flipped, and so is a half after an odd.
    const Halves::Mask up = ((low ^ INT16_MIN) | (high & 1)) > 0;
    return bit_cast<std::uint16_t>(high - Halves(up.raw));
  }
#endif
  return high_halves(round_high_half(even), round_high_half(odd));
}

TESSERA_INLINE PairBools join_pairs(Vec<float>::Mask even, Vec<float>::Mask odd) {
  using Wide = Vec<std::int32_t>;
  return __builtin_bit_cast(PairBools,
                            convert<std::int16_t>((Wide(even.raw) & 1) | (Wide(odd.raw) & 0x100)));
}

template <typename Functor>
struct OnPairs {
  template <typename... Ts>
  TESSERA_INLINE auto operator()(Pairs<Ts>... arguments) const {
    const auto even = Functor{}(arguments.even...);
    const auto odd = Functor{}(arguments.odd...);
    if constexpr (OnlySelects<Functor>) {
      return high_halves(bit_cast<std::uint32_t>(even), bit_cast<std::uint32_t>(odd));
    } else {
      return join_pairs(even, odd);
    }
  }
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
