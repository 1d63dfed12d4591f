// The outer-product kernel for a block of `b` that is one or two vectors wide, such as the matrix
// that transforms many points. Only `cpu_srcs` include this.
//
// A strip is then a single tile, with little more arithmetic than it takes to start one. So one
// loop runs down all the strips. Each element has the bits that `multiply_strip` gives it.

#pragma once

#include <cstdint>

#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

inline constexpr int kNarrowVectors = 2;

// Longer rows of `a` must follow each other, or they need the lookahead of ordinary strips.
inline constexpr std::int64_t kNarrowDepth = 64;

// Where an ordinary tile is as narrow, it is as short of work up to this depth.
inline constexpr std::int64_t kBandedDepth = 16;
inline constexpr std::int64_t kBandedTiles = 4;

// Eight sums keep two multipliers busy.
template <int kVectors>
inline constexpr int kNarrowRows = kVectors == 1 ? 8 : kTileRows;

// The deepest block whose rows are padded to whole vectors, where masked loads are slow.
inline constexpr std::int64_t kPaddedDepth = 256;

// The same block in `buffer`, with zeros to the end of each row's last vector.
template <int kVectors, typename T>
TESSERA_INLINE Panels<T> padded(Panels<T> panels, T* buffer) {
  using V = math::Vec<T>;
  constexpr std::int64_t kLast = std::int64_t{kVectors - 1} * V::kLanes;
  for (std::int64_t term = 0; term < panels.depth; ++term) {
    const T* const from = panels.data + term * panels.row_stride;
    T* const to = buffer + term * (kLast + V::kLanes);
    for (std::int64_t j = 0; j < kLast; j += V::kLanes) V::load(from + j).store(to + j);
    V::load(from + kLast, panels.cols - kLast).store(to + kLast);
  }
  panels.data = buffer;
  panels.row_stride = kLast + V::kLanes;
  return panels;
}

// The arguments are copies, which no store to `c` can change.
template <int kVectors, typename T>
[[gnu::noinline]] std::int64_t multiply_narrow_strips(const Typed<T> a, std::int64_t first_row,
                                                      std::int64_t rows, Panels<T> panels,
                                                      const Epilogue<T> epilogue) {
  constexpr int kRows = kNarrowRows<kVectors>;
  constexpr std::int64_t kLanes = math::Vec<T>::kLanes;
  const std::int64_t count = panels.cols - (kVectors - 1) * kLanes;
  alignas(kCacheLineBytes) T buffer[math::kHasMaskedMoves ? 1 : kPaddedDepth * kVectors * kLanes];
  if (!math::kHasMaskedMoves && count < kLanes) {
    if (panels.depth > kPaddedDepth) return 0;
    panels = padded<kVectors>(panels, buffer);
  }
  // Where storing part of a vector is slow, a row may spill into later ones that it touches.
  const bool may_spill = !math::kHasMaskedMoves && epilogue.c.row_stride == panels.cols &&
                         epilogue.addend.data != epilogue.c.data;
  std::int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    RegisterTile<kRows, kVectors, T> tile;
    const T* column = a.at(row, 0);
    const T* b = panels.data;
    // The hardware loses track of several rows in one page, so a strip fetches the one after next.
    std::uintptr_t ahead = 2 * kRows * a.row_stride * sizeof(T);
    for (std::int64_t terms = panels.depth; terms > 0; --terms) {
      math::prefetch_ahead_of(column, ahead);
      ahead += (kRows - 1) * sizeof(T);
      tile.add_term(column, a.row_stride, b, math::kHasMaskedMoves ? count : kLanes);
      column += a.col_stride;
      b += panels.row_stride;
    }
    apply_epilogue(tile, epilogue, first_row + row, panels.first_col, count);
    T* const c = epilogue.c.at(first_row + row, panels.first_col);
    if (may_spill && row + kRows + kLanes <= rows) {
      tile.store(c, epilogue.c.row_stride);
    } else {
      tile.store(c, epilogue.c.row_stride, count);
    }
  }
  return row;
}

// The same for long rows of `a` and two vectors of a packed block, as when a few inputs meet large
// weights. It takes 32 registers, since a taller tile issues fewer loads.
template <typename T>
[[gnu::noinline]] std::int64_t multiply_long_strips(const Typed<T> a, std::int64_t first_row,
                                                    std::int64_t rows, const Panels<T> panels,
                                                    const Epilogue<T> epilogue) {
  constexpr int kRows = kNarrowRows<1>;
  constexpr int kLine = kCacheLineBytes / sizeof(T);
  constexpr int kUnrolled = 4;
  const std::int64_t count = panels.cols - math::Vec<T>::kLanes;
  std::int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    RegisterTile<kRows, kNarrowVectors, T> tile;
    const T* column = a.at(row, 0);
    const T* b = panels.data;
    const auto add_term = [&]() __attribute__((always_inline)) {
      tile.add_term(column++, a.row_stride, b, count);
      b += kTileCols<T>;
    };
    std::int64_t terms = panels.depth;
    for (; terms >= kLine; terms -= kLine) {
      // While a cache line of each row is used, that of the next strip is fetched.
      const T* ahead = column + kRows * a.row_stride;
      for (int done = 0; done < kLine; done += kUnrolled) {
#pragma GCC unroll 4
        for (int i = 0; i < kRows * kUnrolled / kLine; ++i, ahead += a.row_stride) {
          __builtin_prefetch(ahead, 0, 2);
        }
#pragma GCC unroll 4
        for (int i = 0; i < kUnrolled; ++i) add_term();
      }
    }
    for (; terms > 0; --terms) add_term();
    finish_tile(tile, epilogue, first_row + row, panels.first_col, count);
  }
  return row;
}

// The same for a shallow block of a few tiles, in bands of rows that stay in the first-level cache.
template <typename T>
[[gnu::noinline]] std::int64_t multiply_narrow_bands(Typed<T> a, std::int64_t first_row,
                                                     std::int64_t rows, const Panels<T>& panels,
                                                     const Epilogue<T>& epilogue) {
  constexpr std::int64_t kBand = std::int64_t{kNarrowRows<1>} * kNarrowRows<kNarrowVectors>;
  std::int64_t row = 0;
  for (; row + kBand <= rows; row += kBand) {
    Panels<T> part = panels;
    for (std::int64_t left = panels.cols; left > 0; left -= kTileCols<T>) {
      part.cols = at_most(left, kTileCols<T>);
      const auto multiply = part.cols <= math::Vec<T>::kLanes
                                ? multiply_narrow_strips<1, T>
                                : multiply_narrow_strips<kNarrowVectors, T>;
      multiply(a.from(row, 0), first_row + row, kBand, part, epilogue);
      part.data += panels.panel_stride;
      part.first_col += kTileCols<T>;
    }
  }
  return row;
}

// Multiplies the first rows of `a` by the block if that is narrow. Returns how many, or zero.
template <typename T>
TESSERA_INLINE std::int64_t multiply_if_narrow(Typed<T> a, std::int64_t first_row,
                                               std::int64_t rows, const Panels<T>& panels,
                                               const Epilogue<T>& epilogue) {
  if constexpr (math::Vec<T>::kIsFloat) {
    constexpr std::int64_t kLanes = math::Vec<T>::kLanes;
    if constexpr (math::kVectorRegisters >= 32) {
      if (panels.depth > kNarrowDepth && a.col_stride == 1 && panels.row_stride == kTileCols<T> &&
          pieces_of(panels.cols, kLanes) == kNarrowVectors) {
        return multiply_long_strips(a, first_row, rows, panels, epilogue);
      }
    }
    const bool is_dense = a.col_stride == 1 && a.row_stride == panels.depth;
    if (rows < kNarrowRows<1> || (panels.depth > kNarrowDepth && !is_dense)) return 0;
    if (panels.cols <= kLanes)
      return multiply_narrow_strips<1>(a, first_row, rows, panels, epilogue);
    if (panels.cols <= kNarrowVectors * kLanes) {
      return multiply_narrow_strips<kNarrowVectors>(a, first_row, rows, panels, epilogue);
    }
    if constexpr (kTileVectors == kNarrowVectors) {
      if (panels.depth <= kBandedDepth && panels.cols <= kBandedTiles * kTileCols<T>) {
        return multiply_narrow_bands(a, first_row, rows, panels, epilogue);
      }
    }
  }
  return 0;
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
