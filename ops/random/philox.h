// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
//
// Block n of a generator's stream is the encryption of the counter (n, 0) under the seed. Saved
// seeds depend on this for good. The file is freestanding, for kernels of every back end.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::random {
inline namespace TESSERA_ISA {

// `Wide` is an unsigned 64-bit integer or a vector of them, with a 32-bit word in the low half. The
// high half is left as it falls: a SIMD multiplication does not look at it, so a round needs no
// masks or shuffles.
template <typename Wide>
struct PhiloxBlock {
  // Words 0 and 1, and words 2 and 3, with the earlier in the low half.
  TESSERA_INLINE Wide first_half() const { return (words[0] & 0xffffffffU) | (words[1] << 32); }
  TESSERA_INLINE Wide second_half() const { return (words[2] & 0xffffffffU) | (words[3] << 32); }

  Wide words[4];
};

// The 64-bit product of the low halves. A back end with an instruction for it passes its own.
struct MultiplyLowHalves {
  template <typename Wide>
  TESSERA_INLINE Wide operator()(Wide a, Wide b) const {
    return (a & 0xffffffffU) * (b & 0xffffffffU);
  }
};

template <typename Wide>
class Philox {
 public:
  TESSERA_INLINE explicit Philox(Wide seed) {
    keys_[0][0] = seed;
    keys_[0][1] = seed >> 32;
    for (int round = 1; round < kRounds; ++round) {
      keys_[round][0] = keys_[round - 1][0] + 0x9e3779b9U;
      keys_[round][1] = keys_[round - 1][1] + 0xbb67ae85U;
    }
  }

  // The counter of the block at `position`.
  TESSERA_INLINE static PhiloxBlock<Wide> counter(Wide position) {
    return {{position, position >> 32, Wide(0U), Wide(0U)}};
  }

  // Turns counters into blocks of the stream. Several at once hide each other's latency.
  template <int N, typename Multiply = MultiplyLowHalves>
  TESSERA_INLINE void encrypt(PhiloxBlock<Wide> (&blocks)[N], Multiply multiply = {}) const {
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
    for (const auto& key : keys_) {
#ifndef __CUDACC__
#pragma GCC unroll 4
#endif
      for (PhiloxBlock<Wide>& block : blocks) {
        const Wide a = multiply(block.words[0], Wide(0xd2511f53U));
        const Wide b = multiply(block.words[2], Wide(0xcd9e8d57U));
        block = {
            {(b >> 32) ^ (block.words[1] ^ key[0]), b, (a >> 32) ^ (block.words[3] ^ key[1]), a}};
      }
    }
  }

 private:
  static constexpr int kRounds = 10;

  Wide keys_[kRounds][2];
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::random
