// A dense input, in any order of dimensions, is an array [outer, length, inner] whose lines run
// along the middle axis. A task searches a block of lines, tile by tile, in one pass over memory.
// If that makes too few tasks, the lines fall into slices, and a second search picks among their
// winners.

#include "tessera/ops/reduction/locate.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/locate_cpu.h"
#include "tessera/ops/reduction/locate_gpu.h"
#include "tessera/ops/reduction/tile_terms.h"

namespace tessera::internal {
namespace {

// Fewer neighbouring lines than this do not fill a vector.
constexpr std::int64_t kMinColumns = 8;

// Shorter lines are searched side by side, even if it takes a transposition.
constexpr std::int64_t kMinRowLength = 32;

// So are a few interleaved lines of fewer elements than this, which would be all of a tile of rows.
constexpr std::int64_t kMinInterleavedElements = 512;

// A tile of rows is read twice, so it has to stay in the first-level cache.
constexpr std::int64_t kRowTileElements = 4 * kTileElements;

// Lines are sliced until there are this many tasks, each of at least kTaskElements.
constexpr std::int64_t kEnoughTasks = 32;
constexpr std::int64_t kTaskElements = 2 * kGrainElements;

// Positions within a slice may be int32.
constexpr std::int64_t kMaxSliceLength = 1 << 30;

struct Lines {
  void* data;
  DType dtype;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

// Where a search writes, as arrays [outer, slices, inner]. Positions count from a line's start.
struct Winners {
  void* values;  // of the lines' dtype
  std::int64_t* positions;
};

bool suits_rows(const Lines& lines) {
  if (lines.inner >= kMinColumns || lines.length < kMinRowLength) return false;
  return lines.inner == 1 || lines.outer < kMinColumns ||
         lines.length * lines.inner >= kMinInterleavedElements;
}

class Search {
 public:
  Search(const Lines& lines, Extreme which);

  std::int64_t slices() const { return slices_; }
  void run(const Winners& winners) const;

 private:
  std::int64_t blocks() const {
    return ceil_div(spans_outer_ ? lines_.outer : lines_.inner, width_);
  }
  std::int64_t planes() const { return spans_outer_ ? lines_.inner : lines_.outer; }
  TileView view(std::int64_t offset) const;
  void run_task(std::int64_t plane, std::int64_t slice, std::int64_t block,
                const Winners& winners) const;

  Lines lines_;
  Reducer reducer_;
  LocateKernels kernels_;
  bool as_rows_;          // whether a line is a row of a tile, or else a column
  bool spans_outer_;      // whether the lines of a block differ in `outer`, or else in `inner`
  std::int64_t width_;    // the lines of a tile
  std::int64_t stretch_;  // and the elements of each
  std::int64_t slice_length_;
  std::int64_t slices_;
};

Search::Search(const Lines& lines, Extreme which)
    : lines_(lines),
      reducer_{.dtype = compute_dtype(lines.dtype),
               .fold = extreme_fold(which, compute_dtype(lines.dtype))},
      kernels_(with_isa([&](auto isa) { return locate_kernels_cpu(isa, which, reducer_.dtype); })),
      as_rows_(suits_rows(lines)),
      spans_outer_(as_rows_ ? lines.inner == 1 : lines.inner < std::min(kMinColumns, lines.outer)) {
  const std::int64_t neighbours = spans_outer_ ? lines.outer : lines.inner;
  const std::int64_t capacity = max_tile_elements(reducer_, view(0));
  if (as_rows_) {
    const std::int64_t elements = std::min(capacity, kRowTileElements);
    stretch_ = std::min(lines.length, elements / lines.inner);
    width_ = std::min(neighbours, elements / stretch_);
  } else {
    const std::int64_t rows = spans_outer_ ? std::min(lines.length, kMinRowLength) : kTreeLeaves;
    width_ = std::min({neighbours, kTileElements, capacity / rows});
    stretch_ = capacity / width_;
  }
  const std::int64_t wanted = ceil_div(kEnoughTasks, planes() * blocks());
  slice_length_ = std::max(ceil_div(lines.length, wanted), kTaskElements / width_);
  slice_length_ = std::min({slice_length_, lines.length, kMaxSliceLength});
  slices_ = ceil_div(lines.length, slice_length_);
}

TileView Search::view(std::int64_t offset) const {
  const std::int64_t size = size_of(lines_.dtype);
  const std::int64_t along = lines_.inner * size;
  const std::int64_t beside = spans_outer_ ? lines_.length * along : size;
  return {.data = static_cast<std::byte*>(lines_.data) + offset * size,
          .dtype = lines_.dtype,
          .row_stride = as_rows_ ? beside : along,
          .col_stride = as_rows_ ? along : beside};
}

void Search::run_task(std::int64_t plane, std::int64_t slice, std::int64_t block,
                      const Winners& winners) const {
  const std::int64_t outer = spans_outer_ ? block * width_ : plane;
  const std::int64_t inner = spans_outer_ ? plane : block * width_;
  const std::int64_t width =
      std::min(width_, spans_outer_ ? lines_.outer - outer : lines_.inner - inner);
  const std::int64_t start = slice * slice_length_;
  const std::int64_t length = std::min(slice_length_, lines_.length - start);

  TileBuffer values;
  TileBuffer positions;
  Staging staged;
  TileBuffer extremes;
  for (std::int64_t done = 0; done < length; done += stretch_) {
    const std::int64_t stretch = std::min(stretch_, length - done);
    const TileViews views = {view((outer * lines_.length + start + done) * lines_.inner + inner)};
    const FoldTile tile = terms_of(reducer_, views, 1, as_rows_ ? width : stretch,
                                   as_rows_ ? stretch : width, staged);
    const Leaders leaders = {.values = &values, .positions = &positions, .searched = done};
    if (as_rows_) {
      reducer_.fold.rows(&extremes, tile);
      kernels_.rows(leaders, tile, &extremes);
    } else {
      kernels_.columns(leaders, tile);
    }
  }

  const std::int64_t first = (outer * slices_ + slice) * lines_.inner + inner;
  const std::int64_t step = spans_outer_ ? slices_ * lines_.inner : 1;
  const auto write = [&](void* to, DType dtype, TileBuffer& from, DType from_dtype) {
    copy_tile({.data = static_cast<std::byte*>(to) + first * size_of(dtype),
               .dtype = dtype,
               .row_stride = 0,
               .col_stride = step * size_of(dtype)},
              packed_view(&from, from_dtype, width), 1, width);
  };
  write(winners.values, lines_.dtype, values, reducer_.dtype);
  write(winners.positions, DType::kInt64, positions,
        size_of(reducer_.dtype) == 4 ? DType::kInt32 : DType::kInt64);
  for (std::int64_t i = 0; start > 0 && i < width; ++i)
    winners.positions[first + i * step] += start;
}

void Search::run(const Winners& winners) const {
  const std::int64_t count = blocks();
  parallel_for_evenly(planes() * slices_ * count, ceil_div(kTaskElements, width_ * slice_length_),
                      [&](std::int64_t begin, std::int64_t end) {
                        for (std::int64_t task = begin; task < end; ++task) {
                          // Tasks follow the order of memory, in which planes may be interleaved.
                          const std::int64_t plane =
                              spans_outer_ ? task % planes() : task / count / slices_;
                          const std::int64_t rest = spans_outer_ ? task / planes() : task;
                          run_task(plane, rest / count % slices_, rest % count, winners);
                        }
                      });
}

// Writes one winner per line.
void search_lines(const Lines& lines, Extreme which, const Winners& winners) {
  const Search search(lines, which);
  const std::int64_t slices = search.slices();
  if (slices == 1) {
    search.run(winners);
    return;
  }
  const std::int64_t count = lines.outer * slices * lines.inner;
  const Scratch values(count * size_of(lines.dtype));
  const Scratch positions(count * size_of(DType::kInt64));
  const Winners of_slices = {values.as<void>(), positions.as<std::int64_t>()};
  search.run(of_slices);
  search_lines({of_slices.values, lines.dtype, lines.outer, slices, lines.inner}, which, winners);
  for (std::int64_t outer = 0; outer < lines.outer; ++outer) {
    for (std::int64_t inner = 0; inner < lines.inner; ++inner) {
      std::int64_t& slice = winners.positions[outer * lines.inner + inner];
      slice = of_slices.positions[(outer * slices + slice) * lines.inner + inner];
    }
  }
}

}  // namespace

Located locate_extremes(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                        Extreme which) {
  const ReducedShape shape(input.sizes(), dim ? IntList(*dim) : IntList(), keepdim);
  check_has_extreme(shape);
  const TensorOptions index_options = {.dtype = DType::kInt64, .device = input.device()};
  const auto allocate_results = [&] {
    return Located{allocate(shape.result_sizes(), input.options()),
                   allocate(shape.result_sizes(), index_options)};
  };
  if (input.numel() == 0) return allocate_results();

  if (shape.count() == 1 && !input.is_cuda()) {
    Located located = allocate_results();
    copy_elements(make_alias(located.values, input.sizes(), contiguous_strides(input.sizes()), 0),
                  input);
    fill_elements(located.indices, 0);
    return located;
  }

  const bool keeps_order = dim && is_dense(input.sizes(), input.strides());
  const Tensor dense = keeps_order ? input : as_contiguous(input, input.dtype());
  const std::int64_t length = shape.count();
  const std::int64_t inner = dim && length > 1 ? dense.stride(*dim) : 1;
  if (input.is_cuda()) {
    Located located = allocate_results();
    cuda::locate_in_lines(located.values, located.indices, dense, shape, inner, which);
    return located;
  }
  DimVector strides;
  for (std::size_t d = 0; d < dense.sizes().size(); ++d) {
    const std::int64_t stride = dense.strides()[d];
    if (shape.is_in_result(d))
      strides.push_back(stride > inner ? ceil_div(stride, length) : stride);
  }
  const Tensor values = allocate_strided(shape.result_sizes(), strides, input.options());
  const Tensor indices = allocate_strided(shape.result_sizes(), strides, index_options);
  search_lines({dense.data_ptr(), dense.dtype(), values.numel() / inner, length, inner}, which,
               {values.data_ptr(), static_cast<std::int64_t*>(indices.data_ptr())});
  return {as_contiguous(values, values.dtype()), as_contiguous(indices, DType::kInt64)};
}

Tensor indices_of_extremes(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                           Extreme which) {
  if (dim && input.dim() > 0 && input.size(wrap_dim(*dim, input.dim())) == 1) {
    const ReducedShape shape(input.sizes(), *dim, keepdim);
    return allocate_zeros(shape.result_sizes(), {.dtype = DType::kInt64, .device = input.device()});
  }
  return locate_extremes(input, dim, keepdim, which).indices;
}

}  // namespace tessera::internal
