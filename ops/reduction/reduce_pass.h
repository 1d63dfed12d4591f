// One pass of a reduction: it folds a single axis, and keeps all the others.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/dtype.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/tile_terms.h"

namespace tessera::internal {

struct ReduceAxis {
  // Whether a step goes less far in that input's memory than a step along `other`. Broadcasting
  // goes nowhere, but is no direction to read in, so it counts as the slowest.
  bool is_faster_than(const ReduceAxis& other, int input) const {
    const std::int64_t rival = other.strides[input];
    return strides[input] != 0 && (rival == 0 || strides[input] < rival);
  }

  std::int64_t size = 1;
  std::array<std::int64_t, kMaxReduceInputs> strides{};  // in bytes
  bool reduced = false;
};

// Fastest first.
using ReduceAxes = absl::InlinedVector<ReduceAxis, 6>;

struct ReduceInputs {
  void advance(const ReduceAxis& axis, std::int64_t steps) {
    for (int k = 0; k < count; ++k) data[k] += steps * axis.strides[k];
  }

  int count = 0;
  std::array<std::byte*, kMaxReduceInputs> data{};
  std::array<DType, kMaxReduceInputs> dtypes{};
};

// The work is cut into tiles: a stretch of the folded axis by a block of one kept axis. A task
// folds a few tiles that follow each other along the folded axis. If that is not all of the axis,
// it falls into slices, whose results are left for another pass to combine. If a tile is all of
// both its axes, a task may take a stack of them instead. None of this depends on the number of
// threads.
class ReducePass {
 public:
  ReducePass(const Reducer& reducer, const ReduceInputs& inputs, const ReduceAxis& folded,
             const ReduceAxes& kept);

  std::int64_t slices() const { return slices_; }

  // Writes the results of each slice in turn, densely in the order of the kept axes. The `last`
  // pass also finishes them.
  void run(void* results, DType dtype, bool last) const;

  // A whole reduction of at most kTileElements contiguous elements, with nothing to plan.
  static void run_small(const Reducer& reducer, const ReduceInputs& inputs, std::int64_t count,
                        void* result, DType dtype);

 private:
  bool can_stack_tiles() const;
  void choose_block_axis();
  void choose_tile();
  void choose_slices();

  // Folds one slice of one block, of `length` by `width` elements from `origin` on.
  void run_task(const ReduceInputs& origin, std::int64_t length, std::int64_t width, void* totals,
                Staging& staging) const;

  // The same for `depth` whole tiles that follow each other, whose totals do too.
  void run_stack(const ReduceInputs& origin, std::int64_t depth, void* totals,
                 Staging& staging) const;

  // How an input's elements lie in the tile that starts at `data`.
  TileView view(int input, void* data) const;

  const Reducer& reducer_;
  const ReduceInputs& inputs_;
  const ReduceAxis& folded_;
  const ReduceAxes& kept_;
  std::size_t block_axis_ = 0;
  bool folds_rows_ = false;       // whether a tile's contiguous direction is the folded axis
  bool reads_stored_ = false;     // whether `stored_fold` takes the tiles
  std::int64_t tile_length_ = 0;  // along the folded axis
  std::int64_t tile_width_ = 0;
  std::int64_t stacked_ = 1;  // the tiles of a task along the second kept axis
  std::int64_t slice_length_ = 0;
  std::int64_t slices_ = 0;
};

}  // namespace tessera::internal
