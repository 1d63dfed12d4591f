#include "tessera/ops/reduction/reduce_pass.h"

#include <algorithm>
#include <limits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/tile_terms.h"

namespace tessera::internal {
namespace {

// Reading costs half as much as copying, so it takes twice the elements to be worth a thread.
constexpr std::int64_t kReadGrain = 2 * kGrainElements;

// With fewer elements than this, getting to a tile takes longer than folding it.
constexpr std::int64_t kMinTileElements = 128;

// Tiles that are stacked cost only a call each.
constexpr std::int64_t kMinStackedElements = 16;

// The end of a row that is converted as it is loaded is slow, which shorter rows do not make up
// for, unless they are whole vectors.
constexpr std::int64_t kMinStoredCols = 256;
constexpr std::int64_t kMostLanes = 16;

// Rows that are gathered element by element should be at least this long, to fill vectors.
constexpr std::int64_t kMinGatheredCols = 16;

// The side of a tile that some input crosses against its grain: two cache lines of float32.
constexpr std::int64_t kTransposedSide = 32;

// The folded axis is cut into more slices than accuracy asks for until there are this many tasks.
constexpr std::int64_t kEnoughTasks = 32;

}  // namespace

ReducePass::ReducePass(const Reducer& reducer, const ReduceInputs& inputs, const ReduceAxis& folded,
                       const ReduceAxes& kept)
    : reducer_(reducer), inputs_(inputs), folded_(folded), kept_(kept) {
  choose_block_axis();
  choose_tile();
  choose_slices();
}

// Whether the rows of one tile go on into those of the next, along the second kept axis.
bool ReducePass::can_stack_tiles() const {
  if (kept_.size() < 2 || folded_.size == 0) return false;
  for (int k = 0; k < inputs_.count; ++k) {
    if (kept_[1].strides[k] != folded_.size * folded_.strides[k]) return false;
  }
  return kept_[0].strides[0] == size_of(inputs_.dtypes[0]);
}

// The fastest kept axis, unless that makes tiles tiny.
void ReducePass::choose_block_axis() {
  if (folded_.size * kept_[0].size >= (can_stack_tiles() ? kMinStackedElements : kMinTileElements))
    return;
  block_axis_ = std::ranges::max_element(kept_, {}, &ReduceAxis::size) - kept_.begin();
}

void ReducePass::choose_tile() {
  const ReduceAxis& block = kept_[block_axis_];
  folds_rows_ = block.size == 1 || folded_.is_faster_than(block, 0);
  const ReduceAxis& fastest = folds_rows_ ? folded_ : block;
  if (fastest.strides[0] != size_of(inputs_.dtypes[0]) && fastest.size < kMinGatheredCols) {
    folds_rows_ = folded_.size >= block.size;
  }
  const ReduceAxis& across = folds_rows_ ? folded_ : block;
  const ReduceAxis& down = folds_rows_ ? block : folded_;

  std::int64_t elements = std::numeric_limits<std::int64_t>::max();
  std::int64_t min_rows = folds_rows_ ? 1 : kTreeLeaves;
  for (int k = 0; k < inputs_.count; ++k) {
    elements = std::min(elements, max_tile_elements(reducer_, view(k, inputs_.data[k])));
    if (across.strides[k] != 0 && down.is_faster_than(across, k)) min_rows = kTransposedSide;
  }
  const bool has_no_ends =
      !folds_rows_ && across.size % kMostLanes == 0 && across.size * down.size >= kTileElements;
  reads_stored_ = reducer_.stored_fold && (across.size >= kMinStoredCols || has_no_ends) &&
                  across.strides[0] == size_of(inputs_.dtypes[0]);
  if (reads_stored_) elements = kUnstagedTileElements;
  const std::int64_t all_rows = std::max<std::int64_t>(down.size, 1);
  const std::int64_t max_cols =
      std::min(elements / std::min(min_rows, all_rows), folds_rows_ ? elements : kTileElements);
  const std::int64_t cols = std::clamp<std::int64_t>(across.size, 1, max_cols);

  const bool staged = is_staged(reducer_, view(0, inputs_.data[0]));
  const bool joined = cols < kNarrowCols && (staged || down.strides[0] == cols * across.strides[0]);
  const std::int64_t max_rows =
      folds_rows_ ? kTileElements : kMaxFoldedRows * (joined ? kJoinedRows : 1);
  const std::int64_t rows = std::min({all_rows, max_rows, elements / cols});
  tile_length_ = folds_rows_ ? cols : rows;
  tile_width_ = folds_rows_ ? rows : cols;

  const bool is_whole = rows == down.size && cols == across.size;
  if (is_whole && !folds_rows_ && !reads_stored_ && block_axis_ == 0 && can_stack_tiles()) {
    // The last fold may write on to the end of a cache line.
    const std::int64_t fitting = std::min(elements / rows, kTileElements - kCacheLineBytes) / cols;
    stacked_ = std::clamp<std::int64_t>(fitting, 1, kept_[1].size);
  }
}

void ReducePass::choose_slices() {
  slice_length_ = tile_length_;
  slices_ = 1;
  if (folded_.size <= tile_length_) return;
  std::int64_t elements = folded_.size;
  for (const ReduceAxis& axis : kept_) elements *= axis.size;
  const std::int64_t task_elements = std::max(elements / kEnoughTasks, kReadGrain / reducer_.cost);
  slice_length_ *= std::min(ceil_div(task_elements, tile_length_ * tile_width_), kChainLength);
  slices_ = ceil_div(folded_.size, slice_length_);
}

TileView ReducePass::view(int input, void* data) const {
  const std::int64_t along = folded_.strides[input];
  const std::int64_t beside = kept_[block_axis_].strides[input];
  return {.data = data,
          .dtype = inputs_.dtypes[input],
          .row_stride = folds_rows_ ? beside : along,
          .col_stride = folds_rows_ ? along : beside};
}

void ReducePass::run_task(const ReduceInputs& origin, std::int64_t length, std::int64_t width,
                          void* totals, Staging& staging) const {
  const FoldKernels kernels =
      (reads_stored_ ? reducer_.stored_fold : reducer_.first_fold).value_or(reducer_.fold);
  const auto fold = folds_rows_ ? kernels.rows : kernels.columns;
  TileBuffer partial;
  TileViews views;
  // An empty axis is still folded once, which gives the identity.
  for (std::int64_t done = 0; done == 0 || done < length; done += tile_length_) {
    for (int k = 0; k < inputs_.count; ++k) {
      views[k] = view(k, origin.data[k] + done * folded_.strides[k]);
    }
    const std::int64_t stretch = std::min(tile_length_, length - done);
    const std::int64_t rows = folds_rows_ ? width : stretch;
    const std::int64_t cols = folds_rows_ ? stretch : width;
    fold(done == 0 ? totals : &partial,
         reads_stored_
             ? FoldTile{views[0].data, rows, cols, views[0].row_stride / views[0].col_stride}
             : terms_of(reducer_, views, inputs_.count, rows, cols, staging));
    if (done > 0) reducer_.fold.merge(totals, &partial, width);
  }
}

void ReducePass::run_stack(const ReduceInputs& origin, std::int64_t depth, void* totals,
                           Staging& staging) const {
  const auto fold = reducer_.first_fold.value_or(reducer_.fold).columns;
  const std::int64_t size = size_of(reducer_.dtype);
  TileViews views;
  for (int k = 0; k < inputs_.count; ++k) views[k] = view(k, origin.data[k]);
  const FoldTile all =
      terms_of(reducer_, views, inputs_.count, depth * tile_length_, tile_width_, staging);
  for (std::int64_t i = 0; i < depth; ++i) {
    fold(
        static_cast<std::byte*>(totals) + i * tile_width_ * size,
        {.data = static_cast<const std::byte*>(all.data) + i * tile_length_ * all.row_stride * size,
         .rows = tile_length_,
         .cols = tile_width_,
         .row_stride = all.row_stride});
  }
}

void ReducePass::run(void* results, DType dtype, bool last) const {
  // The tasks form a grid, of the kept axes and then the slices, which an odometer walks.
  struct Step {
    const ReduceAxis* axis;
    std::int64_t elements;  // of the axis, from one task to the next
    std::int64_t result_bytes;
    std::int64_t count;
  };
  absl::InlinedVector<Step, 6> grid;
  std::int64_t tasks = slices_;
  std::int64_t result_stride = size_of(dtype);
  for (const ReduceAxis& axis : kept_) {
    const std::int64_t elements = grid.size() == block_axis_ ? tile_width_
                                  : grid.size() == 1         ? stacked_
                                                             : 1;
    grid.push_back({&axis, elements, elements * result_stride, ceil_div(axis.size, elements)});
    tasks *= grid.back().count;
    result_stride *= axis.size;
  }
  grid.push_back({&folded_, slice_length_, result_stride, slices_});
  const std::int64_t block_stride = grid[block_axis_].result_bytes / tile_width_;

  const auto walk = [&](std::int64_t begin, std::int64_t end) {
    ReduceInputs origin = inputs_;
    auto* out = static_cast<std::byte*>(results);
    DimVector position(grid.size());
    Staging staging;
    const auto move = [&](std::size_t i, std::int64_t steps) {
      position[i] += steps;
      origin.advance(*grid[i].axis, steps * grid[i].elements);
      out += steps * grid[i].result_bytes;
    };
    const auto extent = [&](std::size_t i) {
      return std::min(grid[i].elements, grid[i].axis->size - position[i] * grid[i].elements);
    };
    for (std::int64_t i = 0, rest = begin; rest > 0; rest /= grid[i++].count) {
      move(i, rest % grid[i].count);
    }
    for (std::int64_t task = begin;;) {
      std::int64_t width = extent(block_axis_);
      TileBuffer totals;
      if (stacked_ > 1) {
        run_stack(origin, extent(1), &totals, staging);
        width *= extent(1);
      } else {
        run_task(origin, extent(grid.size() - 1), width, &totals, staging);
      }
      if (last && reducer_.finish) (*reducer_.finish)(&totals, width);
      if (block_stride == size_of(dtype)) {
        convert_row(out, dtype, &totals, reducer_.dtype, width);
      } else {
        copy_tile({.data = out, .dtype = dtype, .row_stride = 0, .col_stride = block_stride},
                  packed_view(&totals, reducer_.dtype, width), 1, width);
      }
      if (++task == end) return;
      std::size_t i = 0;
      for (; position[i] + 1 == grid[i].count; ++i) move(i, -position[i]);
      move(i, 1);
    }
  };
  parallel_for_evenly(
      tasks, ceil_div(kReadGrain, slice_length_ * tile_width_ * stacked_ * reducer_.cost), walk);
}

void ReducePass::run_small(const Reducer& reducer, const ReduceInputs& inputs, std::int64_t count,
                           void* result, DType dtype) {
  TileViews views;
  for (int k = 0; k < inputs.count; ++k)
    views[k] = packed_view(inputs.data[k], inputs.dtypes[k], count);
  Staging staging;
  alignas(kCacheLineBytes) std::byte total[kCacheLineBytes] = {};
  const FoldKernels kernels = reducer.first_fold.value_or(reducer.fold);
  kernels.rows(total, terms_of(reducer, views, inputs.count, 1, count, staging));
  if (reducer.finish) (*reducer.finish)(total, 1);
  convert_row(result, dtype, total, reducer.dtype, 1);
}

}  // namespace tessera::internal
