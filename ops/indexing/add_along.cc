// Three ways to add through an index. None needs an atomic, and the choice depends on the
// arguments alone, so the result is the same at any number of threads.
//
//   directly        Threads share out the columns, which never collide. For integers, and for sums
//                   too short to lose accuracy.
//   through copies  Threads share out the rows too, each stretch adding to its own copy of the
//                   table. Floats are copied to float64. For tables no larger than what is added.
//   sorted          Rows are grouped by target, and threads share out the groups (add_sorted.h).
//                   For wide rows and large tables.

#include "tessera/ops/indexing/add_along.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/indexing/add_along_cpu.h"
#include "tessera/ops/indexing/add_along_gpu.h"
#include "tessera/ops/indexing/add_sorted.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/table_order.h"

namespace tessera::internal {
namespace {

// A row this long costs more to add than its index does to sort.
constexpr std::int64_t kWideRow = 32;

// An element of a table is copied this many times faster than one is added through an index.
constexpr std::int64_t kCopySpeedup = 16;

// A column of so many float64 fills a second-level cache.
constexpr std::int64_t kCachedRows = 65536;

// 16-bit floats are added directly if the table is this many times as long as the index.
constexpr std::int64_t kSparseRatio = 4;

// So few positions do not repay a copy of their own plane. All planes are widened together instead.
constexpr std::int64_t kFewPositions = 1024;
static_assert(kFewPositions <= kShortSum);

bool add_plane(const IndexedPlane& plane) {
  return with_isa([&](auto isa) {
    return is_16bit_float(plane.table.dtype) ? add_halves_cpu(isa, plane)
                                             : add_plane_cpu(isa, plane);
  });
}

bool add_directly(const IndexedLoop& loop) {
  const IndexedPlane& plane = loop.first_plane();
  const bool small = plane.rows * plane.cols <= kGrainElements && !plane.runs_down();
  return loop.all_tiles(plane.rows,
                        small ? plane.cols : written_strip_width(plane, size_of(plane.table.dtype)),
                        add_plane);
}

// The first copy starts as the table, and the others as zero. They are added up in order.
bool add_strip_through_copies(const IndexedPlane& strip, DType sums) {
  const std::int64_t elements = strip.table_rows * strip.cols;
  const std::int64_t stretch = std::max(kCopySpeedup * strip.table_rows, grain_for(strip.cols));
  const std::int64_t count = ceil_div(strip.rows, stretch);
  // Whole cache lines each, so that threads do not share any.
  const std::int64_t spacing = ceil_div(elements, kCacheLineBytes) * kCacheLineBytes;
  const Scratch scratch(count * spacing * size_of(sums));
  const StridedMatrix first =
      strip.runs_down() ? row_major(scratch.as<void>(), sums, strip.table_rows).transposed()
                        : row_major(scratch.as<void>(), sums, strip.cols);

  std::atomic<bool> in_range = true;
  parallel_for(strip.rows, stretch, [&](std::int64_t begin, std::int64_t end) {
    IndexedPlane part = strip.part(begin, end - begin, 0, strip.cols);
    part.table = first.moved(begin / stretch * spacing);
    if (begin == 0) {
      copy_matrix(part.table, strip.table, strip.table_rows, strip.cols);
    } else {
      clear_sums(part.table.data, sums, elements);
    }
    if (!add_plane(part)) in_range = false;
  });

  std::int64_t zero = 0;
  const StridedMatrix copies = row_major(scratch.as<void>(), sums, spacing);
  add_plane({.table = copies,
             .values = copies.from(1, 0),
             .index = {.data = &zero, .dtype = DType::kInt64},
             .table_rows = 1,
             .rows = count - 1,
             .cols = elements});
  copy_matrix(strip.table, first, strip.table_rows, strip.cols);
  return in_range;
}

bool add_through_copies(const IndexedLoop& loop) {
  const IndexedPlane& plane = loop.first_plane();
  const DType sums = is_floating_point(plane.table.dtype) ? DType::kFloat64 : plane.table.dtype;
  return loop.all_tiles(
      plane.rows, written_strip_width(plane, size_of(sums)),
      [&](const IndexedPlane& strip) { return add_strip_through_copies(strip, sums); });
}

// Threads take whole planes or columns if there are plenty, and otherwise work on one together.
bool add_in_sorted_order(const IndexedLoop& loop) {
  const IndexedPlane& plane = loop.first_plane();
  const bool one_index_per_row = plane.index.col_stride == 0;
  if (!one_index_per_row || loop.planes() >= std::int64_t{4} * get_num_threads()) {
    return loop.all_tiles(plane.rows, one_index_per_row ? plane.cols : 1,
                          [](const IndexedPlane& tile) { return add_sorted(tile); });
  }
  for (std::int64_t number = 0; number < loop.planes(); ++number) {
    if (!add_sorted(loop.plane(number))) return false;
  }
  return true;
}

// Whether no element of the table gets many terms. Several columns repay a copy sooner than one, so
// they get its accuracy for shorter sums.
// Elements share counters, which stay in the first-level cache and can only overstate.
//
// A single column is judged by one index of each eight, from a place that follows no period. An
// element with kShortSum terms then shows 128 times or so, and under 65 once in 10^10 cases.
bool is_spread_out(const IndexedPlane& plane) {
  constexpr std::int64_t kMostCounters = 8192;
  constexpr std::int64_t kTermsPerCounter = 16;
  constexpr std::int64_t kMostTerms = 4 * kTermsPerCounter;
  constexpr int kSampleBits = 3;
  static_assert(2 * kMostTerms << kSampleBits == kShortSum);
  const bool samples = plane.cols == 1;
  const std::int64_t rows = samples ? plane.rows >> kSampleBits : plane.rows;
  const std::int64_t cols = plane.index.col_stride == 0 ? 1 : plane.cols;
  const std::int64_t terms = rows * cols;
  if (terms > kMostCounters * kMostTerms / 2) return false;
  const std::uint64_t counters =
      std::bit_ceil<std::uint64_t>(std::min(terms / kTermsPerCounter, kMostCounters));
  std::vector<std::int32_t> counts(counters);
  const auto count = [&](const auto* index) {
    for (std::int64_t col = 0; col < cols; ++col) {
      const auto* const column = index + col * plane.index.col_stride;
      std::uint64_t random = 0;
      for (std::int64_t i = 0; i < rows; ++i) {
        random = random * 6364136223846793005U + 1;  // Knuth's linear congruential generator
        const auto within = static_cast<std::int64_t>(random >> (64 - kSampleBits));
        const std::int64_t at = samples ? (i << kSampleBits) + within : i;
        const std::uint64_t row = wrap_index(column[at * plane.index.row_stride], plane.table_rows);
        ++counts[(row + col) & (counters - 1)];
      }
    }
  };
  if (plane.index.dtype == DType::kInt64) {
    count(static_cast<const std::int64_t*>(plane.index.data));
  } else {
    count(static_cast<const std::int32_t*>(plane.index.data));
  }
  return std::ranges::max(counts) <= kMostTerms;
}

bool has_small_planes(const IndexedLoop& loop) {
  return loop.planes() > 1 && loop.first_plane().rows * loop.first_plane().cols <= kFewPositions;
}

enum class Method : std::uint8_t { kDirectly, kThroughCopies, kSorted };

Method choose_method(const IndexedLoop& loop) {
  const IndexedPlane& plane = loop.first_plane();
  const DType dtype = plane.table.dtype;
  if (!is_floating_point(dtype)) {
    const bool several_copies =
        plane.rows > kShortSum && plane.rows / (2 * kCopySpeedup) >= plane.table_rows;
    return several_copies ? Method::kThroughCopies : Method::kDirectly;
  }
  const bool accurate = plane.rows <= kShortSum && !is_16bit_float(dtype);
  if (plane.has_rows() && plane.cols >= kWideRow) {
    const bool worth_threads = plane.rows * plane.cols > 8 * kGrainElements;
    return accurate && !worth_threads ? Method::kDirectly : Method::kSorted;
  }
  if (is_16bit_float(dtype) && plane.rows <= std::min(kShortSum, plane.table_rows / kSparseRatio)) {
    return Method::kDirectly;
  }
  // Threads that add single elements to neighbouring strips would fight over cache lines.
  const bool contended =
      !plane.has_rows() && !plane.runs_down() && plane.table.col_stride <= plane.table.row_stride &&
      plane.rows * plane.cols > kGrainElements && plane.rows >= plane.table_rows / 2;
  // A single copy in float64 would add exactly as the table itself does.
  const bool is_own_copy = dtype == DType::kFloat64 &&
                           plane.rows <= kCopySpeedup * plane.table_rows &&
                           plane.table_rows / kCopySpeedup <= plane.rows;
  if ((accurate || is_own_copy) && !contended) return Method::kDirectly;
  // Looking at the index costs less than sorting it, or than a copy of a long or a large table, or
  // of many columns.
  const bool copy_is_dear = plane.table_rows >= 2 * plane.rows ||
                            plane.table_rows >= std::max(plane.rows / 2, kCachedRows) ||
                            (plane.runs_down() && plane.cols >= kWideRow);
  if (copy_is_dear && !contended && !is_16bit_float(dtype) && loop.planes() == 1 &&
      is_spread_out(plane)) {
    return Method::kDirectly;
  }
  return plane.table_rows / kCopySpeedup <= plane.rows ? Method::kThroughCopies : Method::kSorted;
}

}  // namespace

void add_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
               const IndexOrigin& origin, double weight) {
  if (index.numel() == 0) return;
  if (table.is_cuda())
    return cuda::add_along(table, dim, index, values, origin, {.weight = weight});
  const Tensor ordered = in_table_order(table, dim, index, values);
  const IndexedLoop loop(table, dim, index, ordered, weight);
  const Method method = choose_method(loop);
  bool in_range = false;
  if (method == Method::kDirectly) {
    in_range = add_directly(loop);
  } else if (method == Method::kSorted) {
    in_range = add_in_sorted_order(loop);
  } else if (is_16bit_float(table.dtype()) && has_small_planes(loop) &&
             table.numel() / kSparseRatio <= index.numel()) {
    const Tensor sums = dense_copy(table, DType::kFloat32);
    const Tensor wide = dense_copy(ordered, DType::kFloat32);
    in_range = add_directly(IndexedLoop(sums, dim, index, wide, weight));
    copy_elements(table, sums);
  } else if (is_16bit_float(values.dtype())) {
    const Tensor wide = dense_copy(ordered, DType::kFloat32);
    in_range = add_through_copies(IndexedLoop(table, dim, index, wide, weight));
  } else {
    in_range = add_through_copies(loop);
  }
  if (!in_range) check_index_range(index, table, dim);
}

}  // namespace tessera::internal
