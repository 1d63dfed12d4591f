// A thread's place in a fused loop, and its accesses to memory.
//
// Axis 0 of a loop has its columns. The next kRowAxes make its rows, and the others its depth. A
// thread takes a run of kLanes columns at a time. jit/internal/gpu_tiling.h chooses all of these.

#pragma once

#include <cstdint>
#include <cstring>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/fused/arguments.h"

namespace tessera::internal::cuda::fused {

template <typename T>
TESSERA_INLINE T from_bits(std::uint64_t bits) {
  T value;
  memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

template <typename IndexType, int kAxes, int kRowAxes, int kLaneCount, Lanes kLayout>
class Walk {
 public:
  using Index = IndexType;
  using Strides = std::int64_t[kAxes];
  static constexpr int kLanes = kLaneCount;

  TESSERA_INLINE Walk(const Grid& grid, const Axis (&axes)[kAxes])
      : cols_(static_cast<Index>(axes[0].size)) {
    const Divider::Result across = grid.col_chunks.divide(static_cast<int>(blockIdx.x));
    const Divider::Result down = grid.row_chunks.divide(across.quotient);
    col_chunk_ = across.remainder;
    row_chunk_ = down.remainder;
    const Index depth = position(down.quotient, blockDim.z, threadIdx.z);
    has_depth_ = depth < static_cast<Index>(grid.depth);
    split<1 + kRowAxes, kAxes>(depth, axes);
  }

  // To step `step` of the `steps` in the block's chunk.
  TESSERA_INLINE void go_to_row(int step, int steps, const Grid& grid, const Axis (&axes)[kAxes]) {
    const Index row = position(row_chunk_ * steps + step, blockDim.y, threadIdx.y);
    has_row_ = row < static_cast<Index>(grid.rows);
    split<1, 1 + kRowAxes>(row, axes);
  }

  // Returns whether there is such a run.
  TESSERA_INLINE bool go_to_run(int step, int steps) {
    const Index tile = col_chunk_ * steps + step;
    at_[0] = kLayout == Lanes::kInterleaved ? position(tile * kLanes, blockDim.x, threadIdx.x)
                                            : position(tile, blockDim.x, threadIdx.x) * kLanes;
    return has_depth_ && has_row_ && has_col(0);
  }

  TESSERA_INLINE bool has_depth() const { return has_depth_; }
  TESSERA_INLINE bool has_row() const { return has_row_; }
  TESSERA_INLINE bool has_col(int lane) const { return at_[0] + lane * lane_gap() < cols_; }

  // Of a run that there is.
  TESSERA_INLINE bool has_lane(int lane) const {
    return kLayout == Lanes::kPacked || lane == 0 || has_col(lane);
  }

  // Operands with the same strides share this, since the compiler sees that they do.
  TESSERA_INLINE Index offset(const Strides& strides, int lane = 0) const {
    Index sum = (at_[0] + lane * lane_gap()) * static_cast<Index>(strides[0]);
#pragma unroll
    for (int axis = 1; axis < kAxes; ++axis) sum += at_[axis] * static_cast<Index>(strides[axis]);
    return sum;
  }

  TESSERA_INLINE Index offset(const ChunkStrides& strides) const {
    return col_chunk_ * static_cast<Index>(strides.col) +
           row_chunk_ * static_cast<Index>(strides.row);
  }

  TESSERA_INLINE bool is_whole() const { return has_lane(kLanes - 1); }

  // A pack needs a whole run. Missing lanes repeat the first, so that they are safe to compute
  // with.
  template <Access kAccess, typename T>
  TESSERA_INLINE Pack<T, kLanes> load(const T* data, const Strides& strides) const {
    if constexpr (kAccess == Access::kPack) {
      return load_pack<kLanes>(data + offset(strides));
    } else {
      Pack<T, kLanes> pack;
      pack[0] = data[offset(strides)];
#pragma unroll
      for (int lane = 1; lane < kLanes; ++lane) {
        pack[lane] = kAccess == Access::kRepeated
                         ? pack[0]
                         : data[offset(strides, has_lane(lane) ? lane : 0)];
      }
      return pack;
    }
  }

  template <Access kAccess, typename T>
  TESSERA_INLINE void store(T* data, const Strides& strides, const Pack<T, kLanes>& pack) const {
    if constexpr (kAccess == Access::kPack) {
      if (is_whole()) return store_pack(data + offset(strides), pack);
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (has_lane(lane)) data[offset(strides, lane)] = pack[lane];
    }
  }

 private:
  TESSERA_INLINE static Index position(Index tile, unsigned tile_size, unsigned thread) {
    return tile * static_cast<Index>(tile_size) + static_cast<Index>(thread);
  }

  TESSERA_INLINE static Index lane_gap() {
    return kLayout == Lanes::kInterleaved ? static_cast<Index>(blockDim.x) : 1;
  }

  // Turns `number` into coordinates along the axes from kFirst to before kEnd.
  template <int kFirst, int kEnd>
  TESSERA_INLINE void split(Index number, const Axis (&axes)[kAxes]) {
    if constexpr (kFirst + 1 == kEnd) {
      at_[kFirst] = number;
    } else if constexpr (kFirst < kEnd) {
      Index rest;
      if constexpr (sizeof(Index) == sizeof(int)) {
        rest = axes[kFirst].divider.divide(number).quotient;
      } else {
        rest = number / axes[kFirst].size;
      }
      at_[kFirst] = number - rest * static_cast<Index>(axes[kFirst].size);
      split<kFirst + 1, kEnd>(rest, axes);
    }
  }

  Index cols_;
  Index col_chunk_;
  Index row_chunk_;
  Index at_[kAxes] = {};
  bool has_depth_;
  bool has_row_ = false;
};

}  // namespace tessera::internal::cuda::fused
