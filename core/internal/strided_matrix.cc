#include "tessera/core/internal/strided_matrix.h"

#include <algorithm>
#include <utility>

#include "tessera/core/internal/tile.h"

namespace tessera::internal {
namespace {

// From this length on, a row is worth a call of its own.
constexpr std::int64_t kLongRow = 64;

// The side of a square of kTileElements, in which a transposition uses whole cache lines.
constexpr std::int64_t kTileSide = 32;

TileView tile_view(const StridedMatrix& matrix) {
  const std::int64_t size = size_of(matrix.dtype);
  return {.data = matrix.data,
          .dtype = matrix.dtype,
          .row_stride = matrix.row_stride * size,
          .col_stride = matrix.col_stride * size};
}

}  // namespace

void copy_matrix(const StridedMatrix& to, const StridedMatrix& from, std::int64_t rows,
                 std::int64_t cols) {
  if (rows == 0 || cols == 0) return;
  if (rows > 1 && to.row_stride == 1 && (cols == 1 || to.col_stride != 1)) {
    return copy_matrix(to.transposed(), from.transposed(), cols, rows);
  }
  if (to.col_stride == 1 && from.col_stride == 1 && cols >= kLongRow) {
    if (to.row_stride == cols && from.row_stride == cols) cols *= std::exchange(rows, 1);
    for (std::int64_t row = 0; row < rows; ++row) {
      convert_row(to.from(row, 0).data, to.dtype, from.from(row, 0).data, from.dtype, cols);
    }
    return;
  }
  const std::int64_t width = std::min(cols, kTileElements / std::min(rows, kTileSide));
  const std::int64_t height = kTileElements / width;
  for (std::int64_t row = 0; row < rows; row += height) {
    for (std::int64_t col = 0; col < cols; col += width) {
      copy_tile(tile_view(to.from(row, col)), tile_view(from.from(row, col)),
                std::min(height, rows - row), std::min(width, cols - col));
    }
  }
}

}  // namespace tessera::internal
