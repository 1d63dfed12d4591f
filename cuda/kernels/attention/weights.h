// What all kernels agree on about the weights: their exponentials, the statistics that pass from
// kernel to kernel, and the coins of dropout.

#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "tessera/cuda/kernels/attention/tasks.h"
#include "tessera/cuda/kernels/random/stream.h"
#include "tessera/ops/random/coin.h"
#include "tessera/ops/random/coins_cpu.h"
#include "tessera/ops/softmax/terms.h"

namespace tessera::internal::cuda {

// exp(score - largest), which is 1 for the largest score even if that is infinite.
template <typename C>
TESSERA_INLINE C exp_below(C score, C largest) {
  using V = math::Lane<C>;
  constexpr C kLog2E = std::numbers::log2e_v<C>;
  return ::exp2(functor::below_largest(V(score), V(largest)).raw * kLog2E);
}

// What the exponentials are multiplied by. Those of all keys then add up to less than 1, so a sum
// of values that is weighted by them overflows no sooner than their mean.
template <typename C>
C weight_unit(const Problem& problem) {
  return C{0.5} / static_cast<C>(std::bit_floor(static_cast<std::uint64_t>(problem.keys) | 1));
}

// The maximum before any key. Being finite, it gives hidden keys exp(-inf).
template <typename C>
inline constexpr C kNoScore = std::numeric_limits<C>::lowest();

// What the runs leave of each query, as [heads, runs, queries]. Null if there is one run.
template <typename C>
struct RunSums {
  C* largest;
  C* totals;
  C* values;  // a row each
};

template <typename C>
TESSERA_INLINE C* statistics_of(const Batch& batch, int head, std::int64_t query) {
  const StridedMatrix& statistics = batch[attention::kStatistics];
  return static_cast<C*>(statistics.data) + batch.offset(attention::kStatistics, head) +
         query * statistics.row_stride;
}

// Returns what normalises the sums of a query. One thread `saves` it for the backward pass.
template <typename C>
TESSERA_INLINE C finish_query(const Batch& batch, int head, std::int64_t query, C largest, C total,
                              C unit, bool saves) {
  C normaliser = total == 0 ? 0 : 1 / total;
  // As in softmax, there is no telling how several infinite scores share the weight.
  if (largest == static_cast<C>(math::kInfinity) && total > unit) {
    normaliser = static_cast<C>(math::kNan);
  }
  if (saves) {
    C* const saved = statistics_of<C>(batch, head, query);
    saved[0] = largest;
    saved[1] = normaliser;
  }
  return normaliser;
}

// What the backward pass needs to know of a query.
template <typename C>
struct alignas(kPackBytes) QueryTerms {
  C largest;
  C factor;      // of exp(score - largest)
  C mean_slope;  // sum(dO * O)
  C base;        // a weight is exp2(score * log2(e) - base); NaN unless `largest` is moderate
};

// A score of smaller magnitude may be rounded once more on the way to its weight.
inline constexpr float kImmoderateScore = 1024;

template <typename C>
TESSERA_INLINE bool is_moderate(C score) {
  return ::fabs(score) < kImmoderateScore;
}

// What a score's gradient has of the difference between its slope and the mean. For a key with all
// the weight the two are the same sum, and differ only by rounding.
template <typename C>
TESSERA_INLINE C slope_share(C weight) {
  return weight == 1 ? 0 : weight;
}

inline constexpr int kCoinsPerWord = 32;

// Bit i tells whether dropout drops weight `first + i`, for i below `count`.
__device__ __noinline__ inline unsigned flip_word(GeneratorState start, double p,
                                                  std::uint64_t first, int count) {
  constexpr int kPerBlock = random::kCoinsPerBlock;
  const auto bound = static_cast<unsigned>(p * 0x10000);
  const int skipped = static_cast<int>(first % kPerBlock);
  std::uint64_t heads = 0;
  std::uint64_t open = 0;  // the coins that their high halves do not decide
  for (int done = 0; done < skipped + count; done += kPerBlock) {
    const StreamBlock block = stream_block(start, (first + done) / kPerBlock);
    unsigned below = 0;
    unsigned equal = 0;
#pragma unroll
    for (int i = 0; i < kPerBlock; ++i) {
      const unsigned high = random::coin_bits(block, i);
      below |= high < bound ? 1U << i : 0;
      equal |= high == bound ? 1U << i : 0;
    }
    heads |= std::uint64_t{below} << done;
    open |= std::uint64_t{equal} << done;
  }
  for (int i = skipped; open >> i != 0; ++i) {
    if ((open >> i & 1) != 0 &&
        random::shows_heads(start.seed, start.offset, first - skipped + i, p)) {
      heads |= std::uint64_t{1} << i;
    }
  }
  return static_cast<unsigned>(heads >> skipped);
}

}  // namespace tessera::internal::cuda
