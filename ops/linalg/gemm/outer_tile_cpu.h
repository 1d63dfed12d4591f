// The inner loops of the outer-product kernel. Only `cpu_srcs` include this.
//
// A strip is a few rows of `a` times a block of `b`. It is computed tile by tile, and a tile stays
// in registers for the whole depth of the block. The operands are reached through strides, so the
// same code reads them packed or in place.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

inline constexpr int kTileVectors = tile_vectors(math::kVectorBytes);

template <typename T>
inline constexpr std::int64_t kTileCols = std::int64_t{kTileVectors} * math::Vec<T>::kLanes;

// Integers multiply too slowly to gain from tall tiles, which take long to compile.
template <typename T>
inline constexpr int kStripRows = std::is_floating_point_v<T> ? kTileRows : 2;

// A shallower tile is done before a prefetch of its part of `c` would arrive.
inline constexpr std::int64_t kPrefetchDepth = 64;

// A block of `b`, as panels of kTileCols columns whose rows are arrays.
template <typename T>
struct Panels {
  const T* data;
  std::int64_t row_stride;
  std::int64_t panel_stride;
  std::int64_t depth;
  std::int64_t first_col;  // in `c`
  std::int64_t cols;
};

template <typename T>
struct Strip {
  Typed<T> a;
  std::int64_t first_row;  // in `c`
  const T* next_a;         // the rows of the next strip, if they are worth prefetching
};

// kRows by kVectors vectors of `c`. If kPartial, the one vector has only `lanes` columns.
template <int kRows, int kVectors, bool kPartial, typename T>
TESSERA_INLINE void multiply_tile(const Strip<T>& strip, const Panels<T>& panels, const T* b,
                                  const Epilogue<T>& epilogue, std::int64_t col,
                                  std::int64_t lanes) {
  using V = math::Vec<T>;
  const std::int64_t count = kPartial ? lanes : V::kLanes;
  V sums[kRows][kVectors];
  const auto for_each_sum = [&](const auto& f) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) f(sums[i][j], i, j * V::kLanes);
    }
  };

  for_each_sum([](V& sum, int, int) __attribute__((always_inline)) { sum = 0; });
  const T* a = strip.a.data;
  for (std::int64_t left = panels.depth; left > 0; --left) {
    for_each_sum([&](V& sum, int i, int j) __attribute__((always_inline)) {
      sum = fma(V(a[i * strip.a.row_stride]), V::load(b + j, count), sum);
    });
    a += strip.a.col_stride;
    b += panels.row_stride;
  }

  if (epilogue.alpha != 1) {
    for_each_sum([&](V& sum, int, int) __attribute__((always_inline)) { sum *= epilogue.alpha; });
  }
  if (epilogue.addend.data != nullptr) {
    const T* const addend = epilogue.addend.at(strip.first_row, col);
    const std::int64_t stride = epilogue.addend.row_stride;
    if (epilogue.addend.col_stride == 0) {
      for_each_sum([&](V& sum, int i, int) __attribute__((always_inline)) {
        sum = fma(V(addend[i * stride]), epilogue.beta, sum);
      });
    } else {
      for_each_sum([&](V& sum, int i, int j) __attribute__((always_inline)) {
        sum = fma(V::load(addend + i * stride + j, count), epilogue.beta, sum);
      });
    }
  }
  T* const c = epilogue.c.at(strip.first_row, col);
  const std::int64_t stride = epilogue.c.row_stride;
  for_each_sum([&](V& sum, int i, int j)
                   __attribute__((always_inline)) { sum.store(c + i * stride + j, count); });
}

// The columns after the last whole tile: fewer than kVectors + 1 vectors.
template <int kRows, int kVectors, typename T>
TESSERA_INLINE void multiply_edge(const Strip<T>& strip, const Panels<T>& panels, const T* b,
                                  const Epilogue<T>& epilogue, std::int64_t col,
                                  std::int64_t cols) {
  if constexpr (kVectors == 0) {
    if (cols > 0) multiply_tile<kRows, 1, true>(strip, panels, b, epilogue, col, cols);
  } else {
    constexpr std::int64_t kCols = std::int64_t{kVectors} * math::Vec<T>::kLanes;
    const std::int64_t done = cols >= kCols ? kCols : 0;
    if (done > 0) multiply_tile<kRows, kVectors, false>(strip, panels, b, epilogue, col, 0);
    multiply_edge<kRows, kVectors - 1>(strip, panels, b + done, epilogue, col + done, cols - done);
  }
}

template <int kRows, typename T>
[[gnu::noinline]] void multiply_strip(const Strip<T>& strip, const Panels<T>& panels,
                                      const Epilogue<T>& epilogue) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  const std::int64_t end = panels.first_col + panels.cols;
  const T* b = panels.data;
  std::int64_t col = panels.first_col;
  std::int64_t fetched = strip.next_a == nullptr ? panels.depth : 0;
  for (; col + kTileCols<T> <= end; col += kTileCols<T>, b += panels.panel_stride) {
    // Each tile asks for its own part of `c`, and for a share of the next strip's `a`.
    if (panels.depth >= kPrefetchDepth) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const T* const c = epilogue.c.at(strip.first_row + i, col);
        for (std::int64_t j = 0; j < kTileCols<T>; j += kLine) __builtin_prefetch(c + j, 1);
      }
    }
    for (int line = 0; line < kTileVectors && fetched < panels.depth; ++line, fetched += kLine) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        __builtin_prefetch(strip.next_a + i * strip.a.row_stride + fetched, 0, 2);
      }
    }
    multiply_tile<kRows, kTileVectors, false>(strip, panels, b, epilogue, col, 0);
  }
  multiply_edge<kRows, kTileVectors - 1>(strip, panels, b, epilogue, col, end - col);
}

// The same for a number of rows that is known only now.
template <typename T, int kRows = kStripRows<T>>
TESSERA_INLINE void multiply_strip(std::int64_t rows, const Strip<T>& strip,
                                   const Panels<T>& panels, const Epilogue<T>& epilogue) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_strip<T, kRows - 1>(rows, strip, panels, epilogue);
  }
  multiply_strip<kRows>(strip, panels, epilogue);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
