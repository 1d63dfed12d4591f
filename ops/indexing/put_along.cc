// Each element of the table is written by one thread, which visits the index in order. So the last
// write wins, however the work is cut. Threads share out planes and columns. If those are too few,
// each thread reads the whole index, and writes only to its share of the table's rows.

#include "tessera/ops/indexing/put_along.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/put_along_cpu.h"
#include "tessera/ops/indexing/put_along_gpu.h"
#include "tessera/ops/indexing/table_order.h"

namespace tessera::internal {
namespace {

// Reading an index in every thread pays for rows this long, or in a table this large, where writes
// miss the cache.
constexpr std::int64_t kSharedRowBytes = 256;
constexpr std::int64_t kSharedTableBytes = 4 << 20;

// Shares take turns at blocks of the table of about this size.
constexpr std::int64_t kShareBlockBytes = 4096;

std::int64_t strip_width(const IndexedPlane& plane) {
  if (plane.rows * plane.cols <= kGrainElements) return plane.cols;
  return std::min(plane.cols, written_strip_width(plane, size_of(plane.table.dtype)));
}

bool put_plane(const IndexedPlane& plane, RowShare share) {
  return with_isa([&](auto isa) { return put_plane_cpu(isa, plane, share); });
}

// Into how many shares, a power of two, the rows of the table are best dealt.
std::uint64_t count_shares(const IndexedLoop& loop, std::int64_t width) {
  const IndexedPlane& plane = loop.first_plane();
  if (plane.rows * plane.cols <= 2 * kGrainElements) return 1;
  const std::int64_t row_bytes = plane.cols * size_of(plane.table.dtype);
  const bool pays = (plane.has_rows() && row_bytes >= kSharedRowBytes) ||
                    plane.table_rows * row_bytes >= kSharedTableBytes;
  const std::int64_t threads = get_num_threads();
  const std::int64_t strips = loop.planes() * ceil_div(plane.cols, width);
  return pays && strips < threads ? std::bit_floor<std::uint64_t>(threads) : 1;
}

bool put_in_shares(const IndexedLoop& loop, std::uint64_t shares) {
  const StridedMatrix& table = loop.first_plane().table;
  const std::int64_t row_bytes = std::max<std::int64_t>(table.row_stride, 1) * size_of(table.dtype);
  const int shift = std::bit_width<std::uint64_t>(kShareBlockBytes / row_bytes);
  std::atomic<bool> in_range = true;
  parallel_for(static_cast<std::int64_t>(shares), 1, [&](std::int64_t own, std::int64_t /*end*/) {
    const RowShare share = {.mask = (shares - 1) << shift,
                            .bits = static_cast<std::uint64_t>(own) << shift};
    for (std::int64_t number = 0; number < loop.planes(); ++number) {
      if (!put_plane(loop.plane(number), share)) in_range = false;
    }
  });
  return in_range;
}

// Sets the values, which are bools. `flags` has one for each element of the table. Only
// those that the index names are set, so that a large table costs nothing.
template <typename Index>
bool mark_last_writes(const IndexedPlane& plane, const Scratch& flags) {
  bool* const unwritten = flags.as<bool>();
  const auto* const index = static_cast<const Index*>(plane.index.data);
  const auto target = [index, from = plane.index, size = plane.table_rows](std::int64_t row,
                                                                           std::int64_t col) {
    return wrap_index(index[row * from.row_stride + col * from.col_stride], size);
  };
  const std::int64_t rows = plane.rows;
  const std::int64_t cols = plane.cols;
  const auto table_rows = static_cast<std::uint64_t>(plane.table_rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t col = 0; col < cols; ++col) {
      if (target(row, col) >= table_rows) return false;
      unwritten[target(row, col) * cols + col] = true;
    }
  }
  const StridedMatrix stays = plane.values;
  for (std::int64_t row = rows; row-- > 0;) {
    for (std::int64_t col = 0; col < cols; ++col) {
      static_cast<bool*>(stays.data)[row * stays.row_stride + col * stays.col_stride] =
          std::exchange(unwritten[target(row, col) * cols + col], false);
    }
  }
  return true;
}

bool mark_strip(IndexedPlane strip, std::int64_t table_rows) {
  strip.table_rows = table_rows;
  const std::int64_t width = strip.runs_down() ? 1 : strip.cols;
  const Scratch flags(checked_numel({table_rows, width}));
  const auto mark = strip.index.dtype == DType::kInt64 ? mark_last_writes<std::int64_t>
                                                       : mark_last_writes<std::int32_t>;
  for (std::int64_t col = 0; col < strip.cols; col += width) {
    if (!mark(strip.part(0, strip.rows, col, width), flags)) return false;
  }
  return true;
}

}  // namespace

void put_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
               const IndexOrigin& origin) {
  if (index.numel() == 0) return;
  if (table.is_cuda()) return cuda::put_along(table, dim, index, values, origin);
  const Tensor ordered = in_table_order(table, dim, index, values);
  const IndexedLoop loop(table, dim, index, ordered);
  const std::int64_t width = strip_width(loop.first_plane());
  const std::uint64_t shares = count_shares(loop, width);
  const bool in_range =
      shares > 1 ? put_in_shares(loop, shares)
                 : loop.all_tiles(loop.first_plane().rows, width,
                                  [](const IndexedPlane& strip) { return put_plane(strip, {}); });
  if (!in_range) check_index_range(index, table, dim);
}

void multiply_along(const Tensor& table, std::int64_t dim, const Tensor& index,
                    const Tensor& values) {
  if (index.numel() == 0) return;
  const IndexedLoop loop(table, dim, index, values);
  const IndexedPlane& plane = loop.first_plane();
  const bool in_range =
      loop.all_tiles(plane.rows, strip_width(plane), [](const IndexedPlane& strip) {
        return with_isa([&](auto isa) { return multiply_plane_cpu(isa, strip); });
      });
  if (!in_range) check_index_range(index, table, dim);
}

// Going backwards, the first to name an element of the copy takes it away.
void take_last_along(const Tensor& table, std::int64_t dim, const Tensor& index,
                     const Tensor& values) {
  if (index.numel() == 0) return;
  const IndexedLoop loop(table, dim, index, values);
  const auto drain_copy = [dtype = table.dtype()](IndexedPlane strip) {
    const Scratch scratch(strip.table_rows * strip.cols * size_of(dtype));
    const StridedMatrix copy =
        strip.runs_down() ? row_major(scratch.as<void>(), dtype, strip.table_rows).transposed()
                          : row_major(scratch.as<void>(), dtype, strip.cols);
    copy_matrix(copy, strip.table, strip.table_rows, strip.cols);
    strip.table = copy;
    return with_isa([&](auto isa) { return drain_plane_cpu(isa, strip.upside_down()); });
  };
  const IndexedPlane& plane = loop.first_plane();
  if (!loop.all_tiles(plane.rows, strip_width(plane), drain_copy)) {
    check_index_range(index, table, dim);
  }
}

Tensor last_writes(std::int64_t table_rows, std::int64_t dim, const Tensor& index) {
  DimVector sizes = to_dims(index.sizes());
  for (std::int64_t d = 0; d < index.dim(); ++d) {
    if (d != dim && index.strides()[d] == 0 && sizes[d] > 1) sizes[d] = 1;
  }
  const Tensor stays = allocate(sizes, {.dtype = DType::kBool, .device = index.device()});
  const Tensor distinct = make_alias(index, sizes, index.strides(), index.storage_offset());
  if (stays.numel() > 0 && stays.is_cuda()) {
    cuda::mark_last_writes(table_rows, dim, distinct, stays);
  } else if (stays.numel() > 0) {
    const IndexedLoop loop(stays, dim, distinct, stays);
    IndexedPlane plane = loop.first_plane();
    plane.table_rows = table_rows;
    check(loop.all_tiles(plane.rows, strip_width(plane),
                         [&](const IndexedPlane& strip) { return mark_strip(strip, table_rows); }),
          "index must be in [", -table_rows, ", ", table_rows, ")");
  }
  DimVector strides = to_dims(stays.strides());
  for (std::int64_t d = 0; d < index.dim(); ++d) {
    if (sizes[d] != index.sizes()[d]) strides[d] = 0;
  }
  return make_alias(stays, index.sizes(), strides, 0);
}

}  // namespace tessera::internal
