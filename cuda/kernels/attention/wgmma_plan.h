// How the kernels for sm_90 are cut. One block stays on each multiprocessor, and takes tile after
// tile of 128 queries or keys. Two of its warpgroups compute, on 64 of those rows each, and one
// thread of a third has the copy engine bring what they need next.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/attention/tasks.h"
#include "tessera/cuda/kernels/warpgroups/tile_map.h"

namespace tessera::internal::cuda {

inline constexpr int kGroupRows = 64;
inline constexpr int kComputingGroups = 2;
inline constexpr int kOwnRows = kComputingGroups * kGroupRows;

// A box has kGroupRows rows of this many 16-bit elements.
inline constexpr int kBoxColumns = kSwizzledRowBytes / 2;

// Whether these kernels take a call that uses tensor cores, and gain on the others.
bool suits_warpgroups(const Batch& batch, Device device);

TileMap::Layout layout_of(const Batch& batch, Operand operand);

inline TileMap map_of(const Batch& batch, Operand operand, Device device) {
  return TileMap::of(layout_of(batch, operand), kGroupRows, kBoxColumns, device);
}

// The tiles of one side, in turns of equal length that go to the blocks in order. Under a causal
// mask, a turn is a long tile and a short one.
class Turns {
 public:
  Turns() = default;
  Turns(const Batch& batch, std::int64_t rows, Device device);

  constexpr int count() const { return count_; }

  // Calls visit(head, first row) for the turns `first`, `first + step` and so on.
  template <typename Visit>
  constexpr void for_each_tile(int first, int step, const Visit& visit) const {
    for (int turn = first, half = 0; turn < count_;) {
      const auto [head, tile] = per_head_.divide(turn);
      const int mirrored = tiles_ - 1 - tile;
      visit(head, (half == 0 ? mirrored : tile) * kOwnRows);
      half = half == 0 && are_pairs_ && tile != mirrored ? 1 : 0;
      if (half == 0) turn += step;
    }
  }

 private:
  int tiles_ = 0;
  bool are_pairs_ = false;
  Divider per_head_;
  int count_ = 0;
};

}  // namespace tessera::internal::cuda
