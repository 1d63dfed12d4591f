#include "tessera/ops/indexing/indexed_loop.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/join_axes.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {
namespace {

enum Operand : std::uint8_t { kTable, kValues, kIndex };

// Half of a small second-level cache.
constexpr std::int64_t kStripBytes = 256 << 10;

// A narrower strip would waste cache lines of the index and the values.
constexpr std::int64_t kMinStripWidth = 32;

// Threads that write to the same rows keep this many columns apart.
constexpr std::int64_t kMinSharedWidth = 1024;

// A plane of fewer positions costs more to set up than to walk with a stride.
constexpr std::int64_t kSmallPlane = 16;

// At most `most`, such that `count` falls into equal parts whose number is a power of two.
std::int64_t even_part(std::int64_t count, std::int64_t most) {
  const std::uint64_t parts = std::bit_ceil<std::uint64_t>(ceil_div(count, most));
  return ceil_div(count, static_cast<std::int64_t>(parts));
}

std::int64_t size_along(const Tensor& tensor, std::int64_t dim) {
  return tensor.dim() == 0 ? 1 : tensor.sizes()[dim];
}

std::int64_t stride_along(const Tensor& tensor, std::int64_t dim) {
  return tensor.dim() == 0 ? 0 : tensor.strides()[dim];
}

// Stable, and without the allocation of std::stable_sort.
template <typename Axes>
void sort_in_table_order(Axes& axes) {
  for (std::size_t i = 1; i < axes.size(); ++i) {
    for (std::size_t j = i; j > 0 && axes[j].strides[kTable] < axes[j - 1].strides[kTable]; --j) {
      std::swap(axes[j], axes[j - 1]);
    }
  }
}

}  // namespace

IndexedLoop::IndexedLoop(const Tensor& table, std::int64_t dim, const Tensor& index,
                         const Tensor& values, double weight) {
  for (std::int64_t d = index.dim(); d-- > 0;) {
    if (d == dim || index.sizes()[d] == 1) continue;
    outer_.push_back({.size = index.sizes()[d],
                      .strides = {table.strides()[d], values.strides()[d], index.strides()[d]}});
  }
  if (outer_.size() > 1) {
    sort_in_table_order(outer_);
    join_axes(outer_);
  }

  Axis across = {.size = 1, .strides = {1, 1, 0}};
  if (!outer_.empty()) {
    const auto* chosen = std::ranges::min_element(
        outer_, {}, [](const Axis& axis) { return axis.strides[kTable] + axis.strides[kValues]; });
    if (chosen->size * size_along(index, dim) < kSmallPlane) {
      chosen = std::ranges::max_element(outer_, {}, &Axis::size);
    }
    across = *chosen;
    outer_.erase(chosen);
  }
  for (const Axis& axis : outer_) planes_ *= axis.size;

  const auto matrix = [&](const Tensor& tensor, std::int64_t col_stride) {
    return StridedMatrix{.data = tensor.data_ptr(),
                         .dtype = tensor.dtype(),
                         .row_stride = stride_along(tensor, dim),
                         .col_stride = col_stride};
  };
  first_ = {.table = matrix(table, across.strides[kTable]),
            .values = matrix(values, across.strides[kValues]),
            .index = matrix(index, across.strides[kIndex]),
            .table_rows = size_along(table, dim),
            .rows = size_along(index, dim),
            .cols = across.size,
            .weight = weight};
}

IndexedPlane IndexedLoop::plane(std::int64_t number) const {
  IndexedPlane result = first_;
  for (const Axis& axis : outer_) {
    const bool carries = number >= axis.size;  // never at the last axis, which saves a division
    const std::int64_t i = carries ? number % axis.size : number;
    number = carries ? number / axis.size : 0;
    result.table = result.table.moved(i * axis.strides[kTable]);
    result.values = result.values.moved(i * axis.strides[kValues]);
    result.index = result.index.moved(i * axis.strides[kIndex]);
  }
  return result;
}

bool IndexedLoop::all_tiles(std::int64_t height, std::int64_t width,
                            absl::FunctionRef<bool(const IndexedPlane&)> visit) const {
  // No index is in range, and the other sizes of an empty table may be too large to walk.
  if (first_.table_rows == 0) return false;
  height = std::min(height, first_.rows);
  width = std::min(width, first_.cols);
  const bool whole_planes = height == first_.rows && width == first_.cols;
  if (whole_planes && planes_ == 1) return visit(first_);

  const std::int64_t down = ceil_div(first_.rows, height);
  const std::int64_t across = ceil_div(first_.cols, width);
  const auto tile = [&](std::int64_t number) {
    if (whole_planes) return plane(number);
    const std::int64_t row = number % down * height;
    const std::int64_t col = number / down % across * width;
    return plane(number / down / across)
        .part(row, std::min(height, first_.rows - row), col, std::min(width, first_.cols - col));
  };
  std::atomic<bool> all = true;
  // Threads get equal parts, as they do of the copy that has often just made the table.
  const std::int64_t tiles = planes_ * across * down;
  const std::int64_t cost = height * width * (first_.has_rows() ? 1 : kElementCost);
  parallel_for(tiles, even_part(tiles, grain_for(cost)), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t number = begin; number < end; ++number) {
      if (!visit(tile(number))) all = false;
    }
  });
  return all;
}

std::int64_t cached_strip_width(const IndexedPlane& plane, std::int64_t element_size) {
  const std::int64_t fitting =
      kStripBytes / element_size / std::max<std::int64_t>(plane.table_rows, 1);
  return std::max(fitting / kMinStripWidth, std::int64_t{1}) * kMinStripWidth;
}

std::int64_t written_strip_width(const IndexedPlane& plane, std::int64_t element_size) {
  const std::int64_t enough_work = grain_for(plane.rows);
  const std::int64_t cached = cached_strip_width(plane, element_size);
  if (plane.runs_down()) {
    // Columns that lie one after another share no cache lines, however they are dealt.
    if (plane.table.row_stride >= plane.table.col_stride) return std::min(enough_work, cached);
    return even_part(plane.cols, std::min(grain_for(plane.rows * kElementCost), cached));
  }
  if (plane.has_rows()) return std::max(enough_work, kMinSharedWidth);
  return std::min(cached, ceil_div(enough_work, kCacheLineBytes) * kCacheLineBytes);
}

Tensor spread_index(const Tensor& index, IntList sizes, std::int64_t dim) {
  DimVector strides(sizes.size(), 0);
  if (!strides.empty()) strides[dim] = stride_along(index, 0);
  return make_alias(index, sizes, strides, index.storage_offset());
}

}  // namespace tessera::internal
