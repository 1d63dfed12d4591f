// A block's part of a thin float32 product, as tiling.h cuts it. Every thread makes these calls:
//
//   TileSums sums(tiling);
//   sums.add<Loads::kAlongDepth, Loads::kAlongDepth>(rows_of_a, columns_of_b, k);
//   sums.merge();
//   ... sums.strip(i), for any i below sums.strips() ...
//
// Operands go straight from the cache to registers, so no barrier comes before the last product.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/linalg/tiling.h"

namespace tessera::internal::cuda {

// A thread's rows of `a`, or its columns of `b`.
struct TileLines {
  const float* first;
  int count;  // may be more than a tile has, or negative
  int stride;
  int depth_stride;
};

// For packs, that stride is 1, that size is a multiple of 4, and every pack is aligned.
enum class Loads : std::uint8_t { kAlongDepth, kAcrossLines, kSingly };

// A row of a tile.
using TileRow = Pack<float, kTileCols>;

class TileSums {
 public:
  TESSERA_INLINE explicit TileSums(const Tiling& tiling) : tiling_(tiling) {}

  // Where this thread's tile starts in the result.
  TESSERA_INLINE int row() const { return row_of(0) + static_cast<int>(threadIdx.z) * kTileRows; }
  TESSERA_INLINE int col() const { return col_of(col_tile()); }

  // The block's part of the result is strips, in row-major order.
  TESSERA_INLINE int strips() const { return (kTileRows * tiling_.row_tiles) << tiling_.col_shift; }
  TESSERA_INLINE int row_of(int strip) const {
    return static_cast<int>(blockIdx.y) * kTileRows * tiling_.row_tiles +
           (strip >> tiling_.col_shift);
  }
  TESSERA_INLINE int col_of(int strip) const {
    const int in_row = strip & ((1 << tiling_.col_shift) - 1);
    return ((static_cast<int>(blockIdx.x) << tiling_.col_shift) + in_row) * kTileCols;
  }

  template <Loads kForA, Loads kForB>
  TESSERA_INLINE void add(const TileLines& a, const TileLines& b, int depth) {
    if (a.count <= 0 || b.count <= 0) return;
    float left[kTileRows][kTileDepth] = {};
    float right[kTileCols][kTileDepth] = {};
#pragma unroll 1
    for (int at = depth_lane() * kTileDepth; at < depth; at += tiling_.depth_lanes * kTileDepth) {
      load<kForB>(right, b, at, depth - at);
      load<kForA>(left, a, at, depth - at);
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        TileRow sum = sums_[i];
#pragma unroll
        for (int d = 0; d < kTileDepth; ++d) {
          const float x = left[i][d];
          sum = {fma(x, right[0][d], sum[0]), fma(x, right[1][d], sum[1]),
                 fma(x, right[2][d], sum[2]), fma(x, right[3][d], sum[3])};
        }
        sums_[i] = sum;
      }
    }
  }

  // Adds the lanes of the depth as a tree in shared memory, all but the last level.
  TESSERA_INLINE void merge() {
    TileRow* const shared = shared_memory<TileRow>();
    const int first_row = static_cast<int>(threadIdx.z) * kTileRows;
#pragma unroll
    for (int i = 0; i < kTileRows; ++i) {
      shared[depth_lane() * tiling_.pitch + ((first_row + i) << tiling_.col_shift) + col_tile()] =
          sums_[i];
    }
    __syncthreads();
    const int lane = thread_in_block() >> __popc(strips() - 1);
    TileRow* const own = shared + lane * tiling_.pitch + (thread_in_block() & (strips() - 1));
    for (lanes_ = tiling_.depth_lanes; lanes_ > kFanIn;) {
      lanes_ /= kFanIn;
      if (lane < lanes_) *own = sum_of(own, kFanIn, lanes_ * tiling_.pitch);
      __syncthreads();
    }
  }

  TESSERA_INLINE TileRow strip(int i) const {
    return sum_of(shared_memory<TileRow>() + i, lanes_, tiling_.pitch);
  }

  TESSERA_INLINE float element(int strip, int col) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kFanIn; ++i) {
      sum += i < lanes_ ? shared_memory<TileRow>()[i * tiling_.pitch + strip][col] : 0;
    }
    return sum;
  }

 private:
  using Four = Pack<float, 4>;

  // With this, the first level of the tree has a sum for every thread.
  static constexpr int kFanIn = kTileRows;

  TESSERA_INLINE bool is_along_depth() const {
    return tiling_.neighbours == Neighbours::kAlongDepth;
  }
  TESSERA_INLINE int depth_lane() const {
    return static_cast<int>(is_along_depth() ? threadIdx.x : threadIdx.y);
  }
  TESSERA_INLINE int col_tile() const {
    return static_cast<int>(is_along_depth() ? threadIdx.y : threadIdx.x);
  }

  // Terms past the `remaining` ones are zero. Lines past the last feed only sums that nobody reads.
  template <Loads kLoads, int kLines>
  TESSERA_INLINE static void load(float (&to)[kLines][kTileDepth], const TileLines& lines, int at,
                                  int remaining) {
    if constexpr (kLoads == Loads::kAlongDepth) {
#pragma unroll
      for (int i = 0; i < kLines; ++i) {
        if (i >= lines.count) continue;
        const Four pack = load_pack<4>(lines.first + at + i * lines.stride);
#pragma unroll
        for (int d = 0; d < kTileDepth; ++d) to[i][d] = pack[d];
      }
    } else {
#pragma unroll
      for (int d = 0; d < kTileDepth; ++d) {
        load_term<kLoads>(to, d, lines.first + std::int64_t{at + d} * lines.depth_stride,
                          lines.stride, d < remaining ? lines.count : 0);
      }
    }
  }

  // Term `d` of the first `count` lines, and zeros for the others.
  template <Loads kLoads, int kLines>
  TESSERA_INLINE static void load_term(float (&to)[kLines][kTileDepth], int d, const float* from,
                                       int stride, int count) {
    if constexpr (kLoads == Loads::kAcrossLines) {
#pragma unroll
      for (int i = 0; i < kLines; i += 4) {
        const Four pack = i < count ? load_pack<4>(from + i) : Four{};
#pragma unroll
        for (int j = 0; j < 4; ++j) to[i + j][d] = pack[j];
      }
    } else {
#pragma unroll
      for (int i = 0; i < kLines; ++i) to[i][d] = i < count ? from[i * stride] : 0;
    }
  }

  TESSERA_INLINE static TileRow sum_of(const TileRow* first, int count, int step) {
    TileRow sum = *first;
#pragma unroll
    for (int i = 1; i < kFanIn; ++i) {
      const TileRow next = i < count ? first[i * step] : TileRow{};
      sum = {sum[0] + next[0], sum[1] + next[1], sum[2] + next[2], sum[3] + next[3]};
    }
    return sum;
  }

  const Tiling& tiling_;
  TileRow sums_[kTileRows] = {};
  int lanes_ = 0;  // that `merge` has left
};

}  // namespace tessera::internal::cuda
