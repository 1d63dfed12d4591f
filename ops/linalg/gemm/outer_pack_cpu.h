// Copying blocks of the operands into the order in which the outer-product kernel reads them, and
// into the dtype that it computes in. Only `cpu_srcs` include this.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

// Rows that lie far apart are asked for this many ahead, since the hardware sees no pattern.
inline constexpr std::int64_t kPrefetchRows = 4;

// A panel has room for whole square blocks, and one more row so that panels use different sets of
// the cache.
template <typename T>
TESSERA_INLINE std::int64_t packed_panel_stride(std::int64_t depth) {
  return (round_up(depth, math::Vec<T>::kLanes) + 1) * kTileCols<T>;
}

template <typename T>
TESSERA_INLINE void prefetch_row(const T* row, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kCacheLineBytes / sizeof(T)) __builtin_prefetch(row + i);
}

// Deals the rows of `b`, which are arrays, out to the panels.
template <typename T, typename From>
void pack_rows(T* panels, std::int64_t panel_stride, Typed<From> b, std::int64_t depth,
               std::int64_t cols) {
  using V = math::Vec<T>;
  for (std::int64_t row = 0; row < depth; ++row) {
    const From* from = b.at(row, 0);
    T* to = panels + row * kTileCols<T>;
    std::int64_t left = cols;
    for (; left >= kTileCols<T>; left -= kTileCols<T>, from += kTileCols<T>, to += panel_stride) {
      prefetch_row(from + kPrefetchRows * b.row_stride, kTileCols<T>);
#pragma GCC unroll 4
      for (int j = 0; j < kTileCols<T>; j += V::kLanes) math::load_as<T>(from + j).store(to + j);
    }
    for (std::int64_t j = 0; j < left; j += V::kLanes) {
      math::load_as<T>(from + j, at_most(left - j, V::kLanes)).store(to + j);
    }
  }
}

// Fills one vector's width of a panel from `cols` columns, which are arrays.
template <typename T>
void pack_columns(T* to, const T* from, std::int64_t col_stride, std::int64_t depth,
                  std::int64_t cols) {
  using V = math::Vec<T>;
  const auto move_square = [&](std::int64_t row, const auto& load) __attribute__((always_inline)) {
    V square[V::kLanes];
#pragma GCC unroll 16
    for (int j = 0; j < V::kLanes; ++j) square[j] = load(from + j * col_stride + row, j);
    math::transpose(square);
#pragma GCC unroll 16
    for (int i = 0; i < V::kLanes; ++i) square[i].store(to + (row + i) * kTileCols<T>);
  };
  std::int64_t row = 0;
  for (; cols == V::kLanes && row + V::kLanes <= depth; row += V::kLanes) {
    move_square(row, [&](const T* column, int) __attribute__((always_inline)) {
      __builtin_prefetch(column + V::kLanes * col_stride, 0, 2);
      return V::load(column);
    });
  }
  for (; row < depth; row += V::kLanes) {
    const std::int64_t count = at_most(depth - row, V::kLanes);
    move_square(row, [&](const T* column, int j) __attribute__((always_inline)) {
      return j < cols ? V::load(column, count) : V(0);
    });
  }
}

// The elements of `staging` that pack_b needs.
template <typename T>
TESSERA_INLINE std::int64_t staging_elements(std::int64_t depth, std::int64_t cols) {
  return math::Vec<T>::kLanes * (depth > cols ? depth : cols);
}

// Other dtypes and strides pass through `staging`, a few rows or columns at a time.
template <typename T>
void pack_b(T* panels, T* staging, const StridedMatrix& b, std::int64_t depth, std::int64_t cols) {
  constexpr DType kDType = dtype_of<T>();
  constexpr std::int64_t kLanes = math::Vec<T>::kLanes;
  const std::int64_t panel_stride = packed_panel_stride<T>(depth);
  if (b.col_stride == 1 && is_loadable(b.dtype, kDType)) {
    visit_source<T>(b.dtype, [&]<typename From>(From) {
      pack_rows(panels, panel_stride, Typed<From>(b), depth, cols);
    });
  } else if (b.row_stride == 1 && b.col_stride != 1) {
    for (std::int64_t col = 0; col < cols; col += kLanes) {
      const std::int64_t count = at_most(cols - col, kLanes);
      StridedMatrix columns = b.from(0, col).transposed();
      if (b.dtype != kDType) {
        copy_matrix(row_major(staging, kDType, depth), columns, count, depth);
        columns = row_major(staging, kDType, depth);
      }
      pack_columns(panels + col / kTileCols<T> * panel_stride + col % kTileCols<T>,
                   static_cast<const T*>(columns.data), columns.row_stride, depth, count);
    }
  } else {
    const StridedMatrix rows = row_major(staging, kDType, cols);
    for (std::int64_t row = 0; row < depth; row += kLanes) {
      const std::int64_t count = at_most(depth - row, kLanes);
      copy_matrix(rows, b.from(row, 0), count, cols);
      pack_rows(panels + row * kTileCols<T>, panel_stride, Typed<T>(rows), count, cols);
    }
  }
}

// Copies `strips` whole strips from columns that are arrays. Each strip becomes column-major.
template <typename T>
void pack_strips(T* to, Typed<T> a, std::int64_t strips, std::int64_t depth) {
  constexpr std::int64_t kRows = kStripRows<T>;
  for (std::int64_t col = 0; col < depth; ++col) {
    const T* const from = a.at(0, col);
    prefetch_row(from + 2 * kPrefetchRows * a.col_stride, strips * kRows);
    for (std::int64_t strip = 0; strip < strips; ++strip) {
      __builtin_memcpy(to + (strip * (depth + 1) + col) * kRows, from + strip * kRows,
                       kRows * sizeof(T));
    }
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
