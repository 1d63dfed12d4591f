#include "tessera/ops/indexing/add_sorted.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/indexing/add_along_cpu.h"
#include "tessera/ops/indexing/sorted_pairs.h"

namespace tessera::internal {
namespace {

// The most rows in a piece of a group.
constexpr std::int64_t kPieceRows = 256;

// The columns of a piece that are added at a time. Their sums stay in the first-level cache.
constexpr std::int64_t kBlockCols = 2048;

// So few terms are quicker to add one by one than to pass to a kernel.
constexpr std::int64_t kFewTerms = 16;

void add_rows(void* sums, const StridedMatrix& values, std::span<const IndexedPair> pairs,
              std::int64_t cols, double weight) {
  with_isa([&](auto isa) {
    add_rows_cpu(isa, sums, values, pairs.data(), std::ssize(pairs), cols, weight);
  });
}

template <typename T>
void add_few_terms(const StridedMatrix& row, const StridedMatrix& values,
                   std::span<const IndexedPair> pairs, std::int64_t cols, double weight) {
  using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
  for (std::int64_t col = 0; col < cols; ++col) {
    T& element = static_cast<T*>(row.data)[col * row.col_stride];
    const T* const column = static_cast<const T*>(values.data) + col * values.col_stride;
    Sum sum = element;
    for (const IndexedPair& pair : pairs) {
      sum += Sum{column[pair.source * values.row_stride]} * static_cast<Sum>(weight);
    }
    element = static_cast<T>(sum);
  }
}

// Adds the sources of `pairs` to one row. Other dtypes and strides pass through the stack.
void add_block(const StridedMatrix& row, const StridedMatrix& values,
               std::span<const IndexedPair> pairs, std::int64_t cols, double weight) {
  if (std::ssize(pairs) * cols <= kFewTerms && row.dtype == values.dtype) {
    return visit_dtype(row.dtype, [&]<typename T>(T) {
      if constexpr (is_floating_point(dtype_of<T>()))
        add_few_terms<T>(row, values, pairs, cols, weight);
    });
  }
  const DType dtype = compute_dtype(row.dtype);
  alignas(kCacheLineBytes) double sums[kBlockCols];
  alignas(kCacheLineBytes) double term[kBlockCols];
  const bool in_place = row.dtype == dtype && (row.col_stride == 1 || cols == 1);
  const StridedMatrix total = in_place ? row : row_major(sums, dtype, 0);
  if (!in_place) copy_matrix(total, row, 1, cols);
  const bool loads_as_is = values.dtype == dtype || values.dtype == DType::kBFloat16;
  if (loads_as_is && (values.col_stride <= 1 || cols == 1)) {
    add_rows(total.data, values, pairs, cols, weight);
  } else {
    for (const IndexedPair& pair : pairs) {
      copy_matrix(row_major(term, dtype, 0), values.from(pair.source, 0), 1, cols);
      add_rows(total.data, row_major(term, dtype, 0), {&pair, 1}, cols, weight);
    }
  }
  if (!in_place) copy_matrix(row, total, 1, cols);
}

struct Piece {
  std::span<const IndexedPair> pairs;
  std::int64_t partial;  // its row among the partial sums; negative for a whole group
  double weight;
};

void add_groups(const StridedMatrix& table, const StridedMatrix& values,
                std::span<const IndexedPair> pairs, std::int64_t cols, double weight,
                bool averaged) {
  std::vector<Piece> pieces;
  std::vector<IndexedPair> carried;  // from the partial sums to the table
  for (auto first = pairs.begin(), last = first; first != pairs.end(); first = last) {
    last =
        std::find_if(first, pairs.end(), [&](IndexedPair p) { return p.target != first->target; });
    const double share = averaged ? weight / static_cast<double>(last - first) : weight;
    if (last - first <= kPieceRows) {
      pieces.push_back({.pairs = {first, last}, .partial = -1, .weight = share});
      continue;
    }
    for (std::int64_t count = 0; first != last; first += count) {
      count = std::min<std::int64_t>(kPieceRows, last - first);
      pieces.push_back(
          {.pairs = {first, first + count}, .partial = std::ssize(carried), .weight = share});
      carried.push_back({.target = first->target, .source = std::ssize(carried)});
    }
  }

  const DType dtype = compute_dtype(table.dtype);
  const Scratch scratch(std::ssize(carried) * cols * size_of(dtype));
  const StridedMatrix partials = row_major(scratch.as<void>(), dtype, cols);
  const std::int64_t blocks = ceil_div(cols, kBlockCols);
  const std::int64_t cost = std::ssize(pairs) / std::ssize(pieces) * std::min(cols, kBlockCols);
  parallel_for(
      std::ssize(pieces) * blocks, grain_for(cost), [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t task = begin; task < end; ++task) {
          const Piece& piece = pieces[task / blocks];
          const std::int64_t col = task % blocks * kBlockCols;
          const std::int64_t width = std::min(kBlockCols, cols - col);
          const StridedMatrix row = piece.partial < 0 ? table.from(piece.pairs[0].target, col)
                                                      : partials.from(piece.partial, col);
          if (piece.partial >= 0) clear_sums(row.data, dtype, width);
          add_block(row, values.from(0, col), piece.pairs, width, piece.weight);
        }
      });
  if (!carried.empty()) add_groups(table, partials, carried, cols, 1, false);
}

}  // namespace

bool add_sorted(const IndexedPlane& plane, Grouping grouping) {
  const SortedPairs sorted(plane, grouping.skipped_row);
  if (!sorted.pairs().empty()) {
    add_groups(plane.table, plane.values, sorted.pairs(), plane.cols, plane.weight,
               grouping.averaged);
  }
  return sorted.in_range();
}

void clear_sums(void* sums, DType dtype, std::int64_t count) {
  double wide = -0.0;
  float narrow = -0.0F;
  if (!is_floating_point(dtype)) {
    std::memset(sums, 0, count * size_of(dtype));
    return;
  }
  void* const zero = dtype == DType::kFloat64 ? static_cast<void*>(&wide) : &narrow;
  copy_matrix(row_major(sums, dtype, 0), {.data = zero, .dtype = dtype}, 1, count);
}

}  // namespace tessera::internal
