#include "tessera/ops/indexing/take_along.h"

#include <algorithm>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/sorted_pairs.h"
#include "tessera/ops/indexing/table_order.h"
#include "tessera/ops/indexing/take_along_cpu.h"
#include "tessera/ops/indexing/take_along_gpu.h"

namespace tessera::internal {
namespace {

// A copy of a strip of the table is made only if it has a chance to stay in cache, and serves this
// many times its rows.
constexpr std::int64_t kMaxCopiedRows = 16384;
constexpr std::int64_t kReadsPerCopy = 8;

// Rows are taken out of order if writing them would push the table out of the second-level cache,
// if each is a page or more, and if there are enough to share out and to name some twice.
constexpr std::int64_t kMinSortedBytes = 2 << 20;
constexpr std::int64_t kMinSortedRowBytes = 4096;
constexpr std::int64_t kMinSortedRows = 64;

// Processors without AVX-512 refill that cache quickly from the third level, and write scattered
// pages slowly. They gain only where the table and the rows outgrow it together.
constexpr std::int64_t kFarTableBytes = 4 << 20;
constexpr std::int64_t kFarRowsBytes = 8 << 20;

constexpr std::int64_t kFewRows = 4;

// The side of the least table that is transposed, and the size of a strip of it.
constexpr std::int64_t kFewestTransposed = 8;
constexpr std::int64_t kTransposedBytes = 16 << 10;

bool take_plane(const IndexedPlane& plane, bool stream = false) {
  return with_isa([&](auto isa) { return take_plane_cpu(isa, plane, stream); });
}

// Tiles are long in the direction of the kernel's inner loop.
bool take_in_tiles(const IndexedLoop& loop, bool stream) {
  const IndexedPlane& plane = loop.first_plane();
  const std::int64_t area = plane.has_rows() ? 2 * kGrainElements : kGrainElements / kElementCost;
  std::int64_t height = plane.rows;
  std::int64_t width = plane.cols;
  if (height * width > area && plane.runs_down()) {
    height = std::min(height, area);
    width = area / height;
  } else if (height * width > area) {
    // A few rows may share the cache lines of the index, so a tile takes them together.
    width = std::min(width, area / (height <= kFewRows && !plane.has_rows() ? height : 1));
    height = area / width;
  }
  return loop.all_tiles(height, width,
                        [&](const IndexedPlane& tile) { return take_plane(tile, stream); });
}

// For a table too large for the cache, of which every element is read about once or more. Each
// strip of it is read from a compact copy, since rows far apart would compete for the same sets.
bool take_from_cached_strips(const IndexedLoop& loop, std::int64_t width) {
  const IndexedPlane& plane = loop.first_plane();
  const DType dtype = plane.table.dtype;
  return loop.all_tiles(kReadsPerCopy * plane.table_rows, width, [&](IndexedPlane tile) {
    const Scratch scratch(tile.table_rows * tile.cols * size_of(dtype));
    const StridedMatrix copy = row_major(scratch.as<void>(), dtype, tile.cols);
    copy_matrix(copy, tile.table, tile.table_rows, tile.cols);
    tile.table = copy;
    return take_plane(tile);
  });
}

// Each row of the table is then fetched once, however often it is named.
bool take_in_table_order(const IndexedPlane& plane, bool stream) {
  const SortedPairs sorted(plane);
  if (!sorted.in_range()) return false;
  parallel_for(plane.rows, grain_for(plane.cols / 2), [&](std::int64_t begin, std::int64_t end) {
    with_isa(
        [&](auto isa) { take_pairs_cpu(isa, plane, &sorted.pairs()[begin], end - begin, stream); });
  });
  return true;
}

bool is_worth_sorting(const IndexedPlane& plane, std::int64_t bytes) {
  const std::int64_t row_bytes = plane.cols * size_of(plane.table.dtype);
  if (row_bytes < kMinSortedRowBytes ||
      plane.rows < std::max(kMinSortedRows, plane.table_rows / 4)) {
    return false;
  }
  if (instruction_set() == InstructionSet::kAvx512) return bytes >= kMinSortedBytes;
  return bytes >= kFarRowsBytes && plane.table_rows >= kFarTableBytes / row_bytes;
}

// Whether the table lies in columns, and enough of its rows are taken whole to turn it into rows.
bool is_worth_transposing(const IndexedPlane& plane) {
  return plane.index.col_stride == 0 && plane.table.row_stride == 1 &&
         plane.values.col_stride == 1 && plane.cols >= kFewestTransposed &&
         plane.table_rows >= kFewestTransposed && plane.table_rows <= kMaxCopiedRows &&
         plane.rows >= plane.table_rows / 4 && plane.table_rows * plane.cols >= kTileElements;
}

// Whole cache lines of the values, and if it can be, a copy that stays in the first-level cache.
std::int64_t transposed_strip_width(const IndexedPlane& plane) {
  const std::int64_t element_size = size_of(plane.table.dtype);
  const std::int64_t lines = kTransposedBytes / kCacheLineBytes / plane.table_rows;
  return std::max<std::int64_t>(lines, 1) * kCacheLineBytes / element_size;
}

// Returns false if an index is out of range. The values have `bytes` in all.
bool take(const IndexedLoop& loop, std::int64_t bytes) {
  const IndexedPlane& plane = loop.first_plane();
  const std::int64_t element_size = size_of(plane.table.dtype);
  if (plane.has_rows()) {
    if (loop.planes() == 1 && is_worth_sorting(plane, bytes)) {
      return take_in_table_order(plane, is_streamed(bytes));
    }
  } else if (is_worth_transposing(plane)) {
    return take_from_cached_strips(loop, transposed_strip_width(plane));
  } else if (!plane.runs_down() && plane.table.row_stride != 1 && plane.table_rows > 0 &&
             plane.table_rows <= kMaxCopiedRows && plane.rows >= plane.table_rows / 2) {
    const std::int64_t width = cached_strip_width(plane, element_size);
    if (width < plane.cols) return take_from_cached_strips(loop, width);
  }
  return take_in_tiles(loop, is_streamed(bytes));
}

}  // namespace

void take_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
                const IndexOrigin& origin) {
  if (index.numel() == 0) return;
  if (table.is_cuda()) return cuda::take_along(table, dim, index, values, origin);
  const Tensor ordered = empty_in_table_order(table, dim, index, values);
  const IndexedLoop loop(table, dim, index, ordered);
  if (!take(loop, index.numel() * values.element_size())) {
    check_index_range(index, table, dim, origin);
  }
  if (!ordered.is_same(values)) copy_elements(values, ordered);
}

}  // namespace tessera::internal
