// Dropout's coins in a fused loop. Their numbers are one more operand, with strides of its own.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/fused/arguments.h"
#include "tessera/ops/random/coin.h"

namespace tessera::internal::cuda::fused {

// Bit i tells whether the coin of lane i shows heads. A pack of coins lies in one Philox block,
// which decides all but one flip in 65536.
template <Access kAccess, typename Walk>
TESSERA_INLINE unsigned flip_run(const Walk& walk, const Coins& coins,
                                 const typename Walk::Strides& strides) {
  static_assert(Walk::kLanes <= random::kCoinsPerBlock);
  unsigned heads = 0;
  unsigned open = (1U << Walk::kLanes) - 1;
  if constexpr (kAccess == Access::kPack) {
    using Philox = random::Philox<std::uint64_t>;
    const std::uint64_t first = coins.first + walk.offset(strides);
    random::PhiloxBlock<std::uint64_t> blocks[] = {
        Philox::counter(coins.offset + first / random::kCoinsPerBlock)};
    Philox(coins.seed).encrypt(blocks);
    const unsigned place = first % random::kCoinsPerBlock / Walk::kLanes * Walk::kLanes;
    const auto bound = static_cast<unsigned>(coins.p * 0x10000);
#pragma unroll
    for (int lane = 0; lane < Walk::kLanes; ++lane) {
      const unsigned high = random::coin_bits(blocks[0], place + lane);
      if (high < bound) heads |= 1U << lane;
      if (high != bound) open &= ~(1U << lane);
    }
  }
#pragma unroll 1
  for (int lane = 0; open >> lane != 0 && walk.has_lane(lane); ++lane) {
    if ((open >> lane & 1U) == 0) continue;
    const std::uint64_t coin = coins.first + walk.offset(strides, lane);
    if (random::shows_heads(coins.seed, coins.offset, coin, coins.p)) heads |= 1U << lane;
  }
  return heads;
}

}  // namespace tessera::internal::cuda::fused
