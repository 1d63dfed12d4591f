#include "tessera/core/internal/strided_loop.h"

#include <algorithm>

#include "tessera/core/internal/join_axes.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {
namespace {

// The rows of a transposed tile: two cache lines of float32 in each of the other operand's rows. A
// small tile makes do with one, so that its own rows stay long.
constexpr std::int64_t kTransposedRows = 32;
constexpr std::int64_t kSmallTileElements = 2048;

// A plane of fewer elements takes longer to get to than to work on. A much longer axis then becomes
// the rows.
constexpr std::int64_t kSmallPlane = 128;
constexpr std::int64_t kMuchLonger = 8;

// Several tiles then share the memory under those rows, which should stay in the first-level cache.
constexpr std::int64_t kSharedBytes = 12 << 10;
constexpr std::int64_t kFewestSharedRows = 32;

// The side of the squares that are transposed in registers.
constexpr std::int64_t kSquareSide = 8;

// Rounding so many rows to such a side leaves the threads' shares about even.
constexpr std::int64_t kManyRows = 64;

// A side of at most `most` that cuts `size` about evenly, so that no sliver is left over.
std::int64_t even_side(std::int64_t size, std::int64_t most) {
  const std::int64_t side = ceil_div(size, ceil_div(size, most));
  return std::min(most, ceil_div(side, kSquareSide) * kSquareSide);
}

// About `rows`, and at most `most`, such that each tile is aligned like the first.
std::int64_t aligned_rows(std::int64_t rows, std::int64_t most) {
  if (rows < kManyRows) return rows;
  const std::int64_t more = ceil_div(rows, kSquareSide) * kSquareSide;
  return more <= most ? more : more - kSquareSide;
}

}  // namespace

StridedLoop::StridedLoop(ListRef<const Tensor*> operands)
    : operands_(static_cast<int>(operands.size())) {
  const IntList shape = operands[0]->sizes();
  for (int k = 0; k < operands_; ++k) data_[k] = static_cast<std::byte*>(operands[k]->data_ptr());
  for (std::int64_t back = 1; back <= std::ssize(shape); ++back) {
    const std::int64_t size = shape[shape.size() - back];
    if (size == 1) continue;
    Axis& axis = axes_.emplace_back(Axis{.size = size});
    for (int k = 0; k < operands_; ++k) {
      TensorImpl& operand = impl_of(*operands[k]);
      const std::int64_t d = operand.dim - back;
      if (d >= 0 && operand.sizes()[d] != 1) {
        axis.strides[k] = operand.strides()[d] * size_of(operand.dtype);
      }
    }
  }
  if (!operands[0]->is_contiguous()) sort_axes();
  merge_axes();
  while (axes_.size() < 2) axes_.emplace_back(Axis{});
  choose_rows();
}

void StridedLoop::sort_axes() {
  // An insertion sort: stable, and quickest for so few.
  for (std::size_t i = 1; i < axes_.size(); ++i) {
    for (std::size_t j = i; j > 0 && axes_[j].strides[0] < axes_[j - 1].strides[0]; --j) {
      std::swap(axes_[j], axes_[j - 1]);
    }
  }
}

void StridedLoop::merge_axes() { join_axes(axes_); }

void StridedLoop::choose_rows() {
  for (int k = 1; k < operands_ && !transposed_; ++k) {
    std::size_t fastest = 0;
    for (std::size_t i = 1; i < axes_.size(); ++i) {
      const std::int64_t stride = axes_[i].strides[k];
      if (stride != 0 && stride < axes_[fastest].strides[k]) fastest = i;
    }
    transposed_ = fastest != 0;
    if (fastest > 1) std::rotate(&axes_[1], &axes_[fastest], &axes_[fastest] + 1);
  }
  auto* const longest = std::ranges::max_element(axes_.begin() + 1, axes_.end(), {}, &Axis::size);
  if (cols() * axes_[1].size < kSmallPlane && longest->size / kMuchLonger > axes_[1].size) {
    std::rotate(&axes_[1], longest, longest + 1);
    transposed_ = false;
  }
}

void StridedLoop::for_each_tile(std::int64_t tile_elements, std::int64_t grain,
                                absl::FunctionRef<void(const Tile&)> visit) const {
  if (std::ranges::any_of(axes_, [](const Axis& axis) { return axis.size == 0; })) return;
  const std::int64_t all_rows = axes_[1].size;
  const std::int64_t wanted_rows = kTransposedRows / (tile_elements <= kSmallTileElements ? 2 : 1);
  const std::int64_t min_rows = transposed_ ? std::min({all_rows, wanted_rows, tile_elements}) : 1;
  std::int64_t tile_cols = std::min(cols(), tile_elements / min_rows);
  if (transposed_) tile_cols = even_side(cols(), tile_cols);
  std::int64_t tile_rows = std::min(all_rows, tile_elements / tile_cols);
  if (transposed_) {
    tile_rows = even_side(all_rows, tile_rows);
  } else if (axes_.size() > 2 && axes_[2].strides[0] < row_stride(0)) {
    tile_rows = std::min(tile_rows, std::max(kSharedBytes / row_stride(0), kFewestSharedRows));
  } else if (axes_.size() == 2 && all_rows * cols() > grain) {
    tile_rows = even_grain(all_rows, tile_rows);
  }
  if (!transposed_ && tile_rows < all_rows)
    tile_rows = aligned_rows(tile_rows, tile_elements / tile_cols);
  if (axes_.size() == 2 && tile_cols == cols() && tile_rows == all_rows) {
    visit({.data = data_, .rows = tile_rows, .cols = tile_cols});
    return;
  }

  // The tiles form a grid of their own, which an odometer walks.
  auto grid = axes_;
  grid[0].size = ceil_div(cols(), tile_cols);
  grid[1].size = ceil_div(all_rows, tile_rows);
  for (int k = 0; k < operands_; ++k) {
    grid[0].strides[k] *= tile_cols;
    grid[1].strides[k] *= tile_rows;
  }
  // Tiles follow one another in the order of memory, also where the rows were taken from outside.
  std::size_t down = 1;
  for (; !transposed_ && down + 1 < grid.size() && axes_[down + 1].strides[0] < row_stride(0);
       ++down) {
    std::swap(grid[down], grid[down + 1]);
  }
  std::int64_t tiles = 1;
  for (const Axis& axis : grid) tiles *= axis.size;

  const auto walk = [&](std::int64_t begin, std::int64_t end) {
    Tile tile = {.data = data_, .rows = 0, .cols = 0};
    DimVector position(grid.size());
    const auto move = [&](std::size_t axis, std::int64_t steps) {
      position[axis] += steps;
      for (int k = 0; k < operands_; ++k) tile.data[k] += steps * grid[axis].strides[k];
    };
    for (std::int64_t axis = 0, rest = begin; rest > 0; rest /= grid[axis++].size) {
      move(axis, rest % grid[axis].size);
    }
    for (std::int64_t index = begin;;) {
      tile.cols = std::min(tile_cols, cols() - position[0] * tile_cols);
      tile.rows = std::min(tile_rows, all_rows - position[down] * tile_rows);
      visit(tile);
      if (++index == end) return;
      std::size_t axis = 0;
      for (; position[axis] + 1 == grid[axis].size; ++axis) move(axis, -position[axis]);
      move(axis, 1);
    }
  };
  parallel_for_evenly(tiles, ceil_div(grain, tile_rows * tile_cols), walk);
}

}  // namespace tessera::internal
