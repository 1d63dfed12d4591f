// The two-dimensional piece of an indexing operation that its kernels work on.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal {

// Pairs values(i, j) with table(index(i, j), j), for `rows` by `cols` positions.
struct IndexedPlane {
  // The same for a rectangle of positions.
  [[gnu::always_inline]] IndexedPlane part(std::int64_t row, std::int64_t height, std::int64_t col,
                                           std::int64_t width) const {
    return {.table = table.from(0, col),
            .values = values.from(row, col),
            .index = index.from(row, col),
            .table_rows = table_rows,
            .rows = height,
            .cols = width,
            .weight = weight};
  }

  // The same positions with the last row first.
  [[gnu::always_inline]] IndexedPlane upside_down() const {
    IndexedPlane result = part(rows - 1, rows, 0, cols);
    result.values.row_stride = -values.row_stride;
    result.index.row_stride = -index.row_stride;
    return result;
  }

  // Whether one index stands for a whole row, and rows can be moved as vectors.
  [[gnu::always_inline]] bool has_rows() const {
    return cols > 1 && index.col_stride == 0 && table.col_stride == 1 && values.col_stride <= 1;
  }

  // Such columns have a loop of their own.
  [[gnu::always_inline]] bool has_dense_columns() const {
    return table.row_stride == 1 && values.row_stride == 1 && index.row_stride == 1;
  }

  // Whether single elements are best visited down the columns rather than along the rows.
  [[gnu::always_inline]] bool runs_down() const {
    const std::int64_t short_column = has_dense_columns() ? 5 : 6;
    constexpr std::int64_t kShortRow = 4;
    if (has_rows()) return false;
    if (rows < short_column || cols < kShortRow) return rows > cols;
    // The table decides if the other two do not care, or disagree.
    const bool disagree = values.col_stride > 0 && index.col_stride > 0 &&
                          (__builtin_labs(values.row_stride) < values.col_stride) !=
                              (__builtin_labs(index.row_stride) < index.col_stride);
    if (disagree || (values.col_stride == 0 && index.col_stride == 0)) {
      return table.row_stride < table.col_stride;
    }
    return __builtin_labs(values.row_stride + index.row_stride) <
           values.col_stride + index.col_stride;
  }

  StridedMatrix table;
  StridedMatrix values;
  StridedMatrix index;  // int64 or int32
  std::int64_t table_rows = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  double weight = 1;  // multiplies floating-point values as they are added
};

// A row of the values, and the row of the table that its index names.
struct IndexedPair {
  std::int64_t target;
  std::int64_t source;
};

// Counts a negative index from the end. The result, taken as unsigned, is below `size` exactly if
// `index` is in [-size, size).
[[gnu::always_inline]] constexpr std::uint64_t wrap_index(std::int64_t index, std::int64_t size) {
  return static_cast<std::uint64_t>(index + (index < 0 ? size : 0));
}

}  // namespace tessera::internal
