#include "tessera/ops/reduction/reduce_pass.h"

#include <algorithm>
#include <bit>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {
namespace {

// A tile that is read where it lies need not fit a cache, only leave work for other threads.
constexpr std::int64_t kUnstagedTileElements = 16 * kTileElements;

// Reading costs half as much as copying, so it takes twice the elements to be worth a thread.
constexpr std::int64_t kReadGrain = 2 * kGrainElements;

// With fewer elements than this, getting to a tile takes longer than folding it.
constexpr std::int64_t kMinTileElements = 128;

// Rows that are gathered element by element should be at least this long, to fill vectors.
constexpr std::int64_t kMinGatheredCols = 16;

// Rows of this length are worth a call each to convert them.
constexpr std::int64_t kMinConvertedCols = 128;

// The side of a tile that some input crosses against its grain: two cache lines of float32.
constexpr std::int64_t kTransposedSide = 32;

// The folded axis is cut into more slices than accuracy asks for until there are this many tasks.
constexpr std::int64_t kEnoughTasks = 32;

// Room for a staged tile, or the results of any tile.
struct alignas(kCacheLineBytes) Buffer {
  std::byte bytes[kTileElements * sizeof(double)];
};

using TileViews = std::array<TileView, kMaxReduceInputs>;

TileView packed(void* data, DType dtype, std::int64_t cols) {
  const std::int64_t size = size_of(dtype);
  return {.data = data, .dtype = dtype, .row_stride = cols * size, .col_stride = size};
}

bool needs_rounding(const Reducer& reducer, DType dtype) {
  return reducer.round_to && reducer.round_to != dtype && reducer.round_to != reducer.dtype;
}

// Whether the rows of `view` are contiguous and need no conversion.
bool is_ready(const Reducer& reducer, const TileView& view) {
  return view.dtype == reducer.dtype && view.col_stride == size_of(view.dtype) &&
         !needs_rounding(reducer, view.dtype);
}

// Such rows are converted straight from where they lie.
bool has_long_rows(const TileView& view, std::int64_t cols) {
  return view.col_stride == size_of(view.dtype) && cols >= kMinConvertedCols;
}

// Returns the tile without gaps and in the reducer's dtype, which may take a copy in `buffer`.
const void* stage(const Reducer& reducer, const TileView& view, std::int64_t rows,
                  std::int64_t cols, Buffer& buffer) {
  if (is_ready(reducer, view) && (rows == 1 || view.row_stride == cols * view.col_stride)) {
    return view.data;
  }
  if (reducer.round_to && needs_rounding(reducer, view.dtype)) {
    Buffer rounded;
    copy_tile(packed(&rounded, *reducer.round_to, cols), view, rows, cols);
    convert_row(&buffer, reducer.dtype, &rounded, *reducer.round_to, rows * cols);
  } else if (has_long_rows(view, cols)) {
    const std::int64_t row_bytes = cols * size_of(reducer.dtype);
    for (std::int64_t row = 0; row < rows; ++row) {
      convert_row(buffer.bytes + row * row_bytes, reducer.dtype,
                  static_cast<std::byte*>(view.data) + row * view.row_stride, view.dtype, cols);
    }
  } else {
    copy_tile(packed(&buffer, reducer.dtype, cols), view, rows, cols);
  }
  return &buffer;
}

// Returns the terms of a tile, which are in `buffer` unless they are the input as it lies.
FoldTile terms_of(const Reducer& reducer, const TileViews& views, int inputs, std::int64_t rows,
                  std::int64_t cols, Buffer& buffer) {
  FoldTile terms = {.data = &buffer, .rows = rows, .cols = cols, .row_stride = cols};
  if (reducer.map) {
    std::array<Buffer, kMaxReduceInputs> staging;
    std::array<const void*, kMaxReduceInputs> staged{};
    for (int k = 0; k < inputs; ++k) staged[k] = stage(reducer, views[k], rows, cols, staging[k]);
    (*reducer.map)(&buffer, staged.data(), rows* cols);
  } else if (is_ready(reducer, views[0])) {
    terms.data = views[0].data;
    terms.row_stride = views[0].row_stride >> std::countr_zero<std::uint64_t>(views[0].col_stride);
  } else {
    terms.data = stage(reducer, views[0], rows, cols, buffer);
  }
  return terms;
}

}  // namespace

ReducePass::ReducePass(const Reducer& reducer, const ReduceInputs& inputs, const ReduceAxis& folded,
                       const ReduceAxes& kept)
    : reducer_(reducer), inputs_(inputs), folded_(folded), kept_(kept) {
  choose_block_axis();
  choose_tile();
  choose_slices();
}

// The fastest kept axis, unless that makes tiles tiny.
void ReducePass::choose_block_axis() {
  if (folded_.size * kept_[0].size >= kMinTileElements) return;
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

  const bool staged = reducer_.map || !is_ready(reducer_, view(0, inputs_.data[0]));
  std::int64_t elements = staged
                              ? static_cast<std::int64_t>(sizeof(Buffer)) / size_of(reducer_.dtype)
                              : kUnstagedTileElements;
  std::int64_t min_rows = folds_rows_ ? 1 : kTreeLeaves;
  for (int k = 0; k < inputs_.count; ++k) {
    const TileView input = view(k, inputs_.data[k]);
    const bool transposed = across.strides[k] != 0 && down.is_faster_than(across, k);
    if (transposed) min_rows = kTransposedSide;
    if (staged && (transposed || !has_long_rows(input, across.size) ||
                   needs_rounding(reducer_, input.dtype))) {
      elements = kTileElements;  // all that copy_tile converts
    }
  }
  const std::int64_t all_rows = std::max<std::int64_t>(down.size, 1);
  const std::int64_t max_cols =
      std::min(elements / std::min(min_rows, all_rows), folds_rows_ ? elements : kTileElements);
  const std::int64_t cols = std::clamp<std::int64_t>(across.size, 1, max_cols);

  const bool joined = cols < kNarrowCols && (staged || down.strides[0] == cols * across.strides[0]);
  const std::int64_t max_rows =
      folds_rows_ ? kTileElements : kMaxFoldedRows * (joined ? kJoinedRows : 1);
  const std::int64_t rows = std::min({all_rows, max_rows, elements / cols});
  tile_length_ = folds_rows_ ? cols : rows;
  tile_width_ = folds_rows_ ? rows : cols;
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
                          void* totals) const {
  const auto fold = folds_rows_ ? reducer_.fold.rows : reducer_.fold.columns;
  Buffer terms;
  Buffer partial;
  TileViews views;
  // An empty axis is still folded once, which gives the identity.
  for (std::int64_t done = 0; done == 0 || done < length; done += tile_length_) {
    for (int k = 0; k < inputs_.count; ++k) {
      views[k] = view(k, origin.data[k] + done * folded_.strides[k]);
    }
    const std::int64_t stretch = std::min(tile_length_, length - done);
    fold(done == 0 ? totals : &partial,
         terms_of(reducer_, views, inputs_.count, folds_rows_ ? width : stretch,
                  folds_rows_ ? stretch : width, terms));
    if (done > 0) reducer_.fold.merge(totals, &partial, width);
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
    const std::int64_t elements = grid.size() == block_axis_ ? tile_width_ : 1;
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
      const std::int64_t width = extent(block_axis_);
      Buffer totals;
      run_task(origin, extent(grid.size() - 1), width, &totals);
      if (last && reducer_.finish) (*reducer_.finish)(&totals, width);
      if (block_stride == size_of(dtype)) {
        convert_row(out, dtype, &totals, reducer_.dtype, width);
      } else {
        copy_tile({.data = out, .dtype = dtype, .row_stride = 0, .col_stride = block_stride},
                  packed(&totals, reducer_.dtype, width), 1, width);
      }
      if (++task == end) return;
      std::size_t i = 0;
      for (; position[i] + 1 == grid[i].count; ++i) move(i, -position[i]);
      move(i, 1);
    }
  };
  parallel_for(tasks, ceil_div(kReadGrain, slice_length_ * tile_width_ * reducer_.cost), walk);
}

void ReducePass::run_small(const Reducer& reducer, const ReduceInputs& inputs, std::int64_t count,
                           void* result, DType dtype) {
  TileViews views;
  for (int k = 0; k < inputs.count; ++k) views[k] = packed(inputs.data[k], inputs.dtypes[k], count);
  Buffer terms;
  alignas(kCacheLineBytes) std::byte total[kCacheLineBytes] = {};
  reducer.fold.rows(total, terms_of(reducer, views, inputs.count, 1, count, terms));
  if (reducer.finish) (*reducer.finish)(total, 1);
  convert_row(result, dtype, total, reducer.dtype, 1);
}

}  // namespace tessera::internal
