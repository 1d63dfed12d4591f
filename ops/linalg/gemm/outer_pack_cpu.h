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

// The rows of `a` that are packed at a time: whole strips, and whole cache lines of a column.
inline constexpr std::int64_t kPackedRows = 48;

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
    const std::int64_t ahead = row + kPrefetchRows < depth ? kPrefetchRows * b.row_stride : 0;
    std::int64_t left = cols;
    for (; left >= kTileCols<T>; left -= kTileCols<T>, from += kTileCols<T>, to += panel_stride) {
      prefetch_row(from + ahead, kTileCols<T>);
#pragma GCC unroll 4
      for (int j = 0; j < kTileCols<T>; j += V::kLanes) math::load_as<T>(from + j).store(to + j);
    }
    for (std::int64_t j = 0; j < left; j += V::kLanes) {
      math::load_as<T>(from + j, at_most(left - j, V::kLanes)).store(to + j);
    }
  }
}

// Writes a whole square block, whose columns are `count` arrays of `length` elements, and zeros.
template <typename T>
TESSERA_INLINE void transpose_square(T* to, std::int64_t to_stride, const T* from,
                                     std::int64_t from_stride, std::int64_t count,
                                     std::int64_t length) {
  using V = math::Vec<T>;
  const auto move = [&](const auto& load) __attribute__((always_inline)) {
    V square[V::kLanes];
#pragma GCC unroll 16
    for (int j = 0; j < V::kLanes; ++j) square[j] = load(from + j * from_stride, j);
    math::transpose(square);
#pragma GCC unroll 16
    for (int i = 0; i < V::kLanes; ++i) square[i].store(to + i * to_stride);
  };
  if (count == V::kLanes && length == V::kLanes) {
    move([&](const T* array, int) __attribute__((always_inline)) {
      __builtin_prefetch(array + V::kLanes * from_stride, 0, 2);
      return V::load(array);
    });
  } else {
    move([&](const T* array, int j)
             __attribute__((always_inline)) { return j < count ? V::load(array, length) : V(0); });
  }
}

// Fills one vector's width of a panel from `cols` columns, which are arrays.
template <typename T>
void pack_columns(T* to, const T* from, std::int64_t col_stride, std::int64_t depth,
                  std::int64_t cols) {
  constexpr std::int64_t kLanes = math::Vec<T>::kLanes;
  for (std::int64_t row = 0; row < depth; row += kLanes) {
    transpose_square(to + row * kTileCols<T>, kTileCols<T>, from + row, col_stride, cols,
                     at_most(depth - row, kLanes));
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

// An odd number of cache lines, so that the rows of a strip use different sets of the cache.
template <typename T>
TESSERA_INLINE std::int64_t packed_row_stride(std::int64_t depth) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  return (pieces_of(depth, kLine) | 1) * kLine;
}

// Makes arrays of `rows` rows of `a`. There is room for whole square blocks.
template <typename T>
void pack_a(Typed<T> to, const StridedMatrix& a, std::int64_t rows, std::int64_t depth) {
  constexpr DType kDType = dtype_of<T>();
  using V = math::Vec<T>;
  if (!a.transposed().has_rows_of(kDType) || a.col_stride == 1) {
    return copy_matrix(row_major(to.data, kDType, to.row_stride), a, rows, depth);
  }
  const Typed<T> from(a);
  for (std::int64_t col = 0; col < depth; col += V::kLanes) {
    for (std::int64_t row = 0; row < rows; row += V::kLanes) {
      transpose_square(to.at(row, col), to.row_stride, from.at(row, col), from.col_stride,
                       at_most(depth - col, V::kLanes), at_most(rows - row, V::kLanes));
    }
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
