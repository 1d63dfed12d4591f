// The stream of philox.h, a vector of blocks at a time. Only `cpu_srcs` may include this.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/random/philox.h"

namespace tessera::internal::random {
inline namespace TESSERA_ISA {

using WideVec = math::Vec<std::uint64_t>;

// Compilers do not find this instruction by themselves.
struct MultiplyLanes {
  TESSERA_INLINE WideVec operator()(WideVec a, WideVec b) const {
#if defined(__AVX512F__)
    return WideVec(WideVec::Raw(_mm512_maskz_mul_epu32(0xff, __m512i(a.raw), __m512i(b.raw))));
#elif defined(__AVX2__)
    return WideVec(WideVec::Raw(_mm256_mul_epu32(__m256i(a.raw), __m256i(b.raw))));
#elif defined(__SSE4_2__)
    return WideVec(WideVec::Raw(_mm_mul_epu32(__m128i(a.raw), __m128i(b.raw))));
#else
    return MultiplyLowHalves{}(a, b);
#endif
  }
};

// A vector of blocks takes four registers. Half of all registers hold blocks, which is enough to
// keep the multipliers busy.
inline constexpr int kVectorsInFlight = math::kVectorRegisters / 8;
inline constexpr int kBlocksAtOnce = kVectorsInFlight * WideVec::kLanes;

// Writes the blocks from `position` on, as two halves each. `count` is rounded up to a multiple of
// kBlocksAtOnce.
TESSERA_INLINE void write_blocks(std::uint64_t* halves, std::int64_t count, std::uint64_t seed,
                                 std::uint64_t position) {
  constexpr int kLanes = WideVec::kLanes;
  const Philox<WideVec> philox(seed);
  WideVec positions = WideVec::iota() + position;
  for (std::int64_t done = 0; done < count; done += kBlocksAtOnce) {
    PhiloxBlock<WideVec> blocks[kVectorsInFlight];
#pragma GCC unroll 4
    for (PhiloxBlock<WideVec>& block : blocks) {
      block = Philox<WideVec>::counter(positions);
      positions += kLanes;
    }
    philox.encrypt(blocks, MultiplyLanes{});
#pragma GCC unroll 4
    for (const PhiloxBlock<WideVec>& block : blocks) {
      interleave_low(block.first_half(), block.second_half()).store(halves);
      interleave_high(block.first_half(), block.second_half()).store(halves + kLanes);
      halves += std::int64_t{2} * kLanes;
    }
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::random
