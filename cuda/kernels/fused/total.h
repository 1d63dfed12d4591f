// A sum at the end of a fused loop. It adds in float64 and in an order that the grid fixes: a
// thread's terms in a register, then a block's threads. Where several blocks have terms of one sum,
// each writes a partial sum for add_partials.h.

#pragma once

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/fused/arguments.h"

namespace tessera::internal::cuda::fused {

// Adds up the threads whose numbers differ only in the bits from `first` to before `end`, which are
// powers of two. The lowest of them gets the result. All threads of the block call this. If `end`
// is over a warp, it needs N doubles of shared memory for each thread.
template <int N>
TESSERA_INLINE void add_across_threads(double (&sums)[N], int first, int end) {
  int bit = first;
  for (; bit < end && bit < kWarpSize; bit *= 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) sums[i] += shuffle_xor(sums[i], bit);
  }
  if (bit >= end) return;
  double* const mine = shared_memory<double>() + thread_in_block();
#pragma unroll
  for (int i = 0; i < N; ++i) mine[i * block_size()] = sums[i];
  __syncthreads();
  if ((thread_in_block() & (end - first)) == 0) {
    for (int other = bit; other < end; other += bit) {
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i] += mine[i * block_size() + other];
    }
  }
  __syncthreads();
}

// One that keeps the columns needs a chunk that is one step wide.
template <typename Walk, bool kSumsCols, bool kSumsRows>
class Total {
 public:
  TESSERA_INLINE void add(const Walk& walk, int lane, double term) {
    if (walk.has_lane(lane)) sums_[kSumsCols ? 0 : lane] += term;
  }

  // All threads call this: after the chunk if its rows are summed, and otherwise after each row.
  template <typename T>
  TESSERA_INLINE void write(const Walk& walk, T* data, const typename Walk::Strides& strides,
                            const ChunkStrides& chunk_strides) {
    const auto width = static_cast<int>(blockDim.x);
    add_across_threads(sums_, kSumsCols ? 1 : width,
                       kSumsRows ? width * static_cast<int>(blockDim.y) : width);
    const bool has_sums = walk.has_depth() && (kSumsRows ? threadIdx.y == 0 : walk.has_row());
#pragma unroll
    for (int lane = 0; lane < kSums; ++lane) {
      if (has_sums && (kSumsCols ? threadIdx.x == 0 : walk.has_col(lane))) {
        data[walk.offset(strides, lane) + walk.offset(chunk_strides)] = static_cast<T>(sums_[lane]);
      }
      sums_[lane] = 0;
    }
  }

 private:
  static constexpr int kSums = kSumsCols ? 1 : Walk::kLanes;

  double sums_[kSums] = {};
};

}  // namespace tessera::internal::cuda::fused
