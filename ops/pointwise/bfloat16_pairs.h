// Lets a functor read and write bfloat16 without a pass of conversion. For `cpu_srcs` only.
//
// A 32-bit lane holds two bfloat16: a shift makes a float of the even one, and a mask of the odd
// one. The functor runs on the even and on the odd elements, so nothing ever changes lanes.

#pragma once

#include <cstdint>

#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename T>
struct Pairs {
  T even;
  T odd;
};

inline constexpr int kPairLanes = Vec<float>::kLanes;
using PairBits = Vec<std::uint32_t>;
using PairValues = Vec<std::uint16_t, 2 * kPairLanes>;
using PairBools = Vec<std::uint8_t, 2 * kPairLanes>;

template <typename Kind>
class PairReader;

// A repeated value is a float, which passes through unchanged.
template <>
class PairReader<argument::Value> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool repeats, Vec<float>& spare)
      : next_(static_cast<const std::uint16_t*>(argument)) {
    if (repeats) {
      spare = *static_cast<const float*>(argument);
      next_ = reinterpret_cast<const std::uint16_t*>(&spare);
      step_ = 0;
      shift_ = 0;
      mask_ = ~0U;
    }
  }

  TESSERA_INLINE void fetch_ahead() const { prefetch_ahead_of(next_); }
  TESSERA_INLINE void step_back(std::int64_t count) { next_ -= step_ == 0 ? 0 : count; }

  TESSERA_INLINE Pairs<Vec<float>> read(std::int64_t count) {
    const PairValues stored = step_ == 0 ? PairValues::load(next_) : PairValues::load(next_, count);
    next_ += step_;
    const auto bits = __builtin_bit_cast(PairBits, stored);
    return {bit_cast<float>(PairBits(bits.raw << shift_.raw)), bit_cast<float>(bits & mask_)};
  }

 private:
  PairBits shift_ = 16;
  PairBits mask_ = 0xffff0000U;
  const std::uint16_t* next_;
  std::int64_t step_ = PairValues::kLanes;
};

template <>
class PairReader<argument::Condition> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool repeats, Vec<float>& spare)
      : next_(static_cast<const std::uint8_t*>(argument)) {
    if (repeats) {
      PairBools(*next_).store(reinterpret_cast<std::uint8_t*>(&spare));
      next_ = reinterpret_cast<const std::uint8_t*>(&spare);
      step_ = 0;
    }
  }

  TESSERA_INLINE void fetch_ahead() const { prefetch_ahead_of(next_); }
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
  std::int64_t step_ = PairBools::kLanes;
};

template <typename Enum>
class PairReader<argument::Choice<Enum>> {
 public:
  TESSERA_INLINE PairReader(const void* argument, bool /*repeats*/, Vec<float>& /*spare*/)
      : choice_(static_cast<Enum>(*static_cast<const std::int64_t*>(argument))) {}

  TESSERA_INLINE void fetch_ahead() const {}
  TESSERA_INLINE void step_back(std::int64_t /*count*/) const {}

  TESSERA_INLINE Pairs<Enum> read(std::int64_t /*count*/) const { return {choice_, choice_}; }

 private:
  Enum choice_;
};

// The high half of each lane is what BFloat16's constructor gives.
TESSERA_INLINE PairBits round_high_half(Vec<float> x) {
  const PairBits bits = bit_cast<std::uint32_t>(x);
  return select(is_nan(x), 0x7fc00000U, bits + 0x7fffU + (bits >> 16 & 1U));
}

TESSERA_INLINE PairValues join_pairs(Vec<float> even, Vec<float> odd) {
  return __builtin_bit_cast(PairValues,
                            round_high_half(even) >> 16 | (round_high_half(odd) & 0xffff0000U));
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
    return join_pairs(Functor{}(arguments.even...), Functor{}(arguments.odd...));
  }
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
