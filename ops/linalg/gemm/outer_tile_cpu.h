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
#include "tessera/ops/linalg/gemm/lookahead_cpu.h"
#include "tessera/ops/linalg/gemm/plan.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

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

// What the tiles fetch for those after them: a piece every `pace` terms.
struct Upcoming {
  enum Slot : std::uint8_t { kA, kB, kSlots };

  Lookaheads<kSlots> blocks;
  std::int64_t pace = __INT64_MAX__;
};

template <typename T>
struct Strip {
  Typed<T> a;
  std::int64_t first_row;  // in `c`
  Upcoming* upcoming;
};

// Turns the sums of a tile into its elements of `c`, with `count` lanes in its last vectors.
template <int kRows, int kVectors, typename T>
TESSERA_INLINE void apply_epilogue(RegisterTile<kRows, kVectors, T>& tile,
                                   const Epilogue<T>& epilogue, std::int64_t row, std::int64_t col,
                                   std::int64_t count) {
  using V = math::Vec<T>;
  if (epilogue.alpha != 1) {
    tile.for_each([&](V& sum, int, int) __attribute__((always_inline)) { sum *= epilogue.alpha; });
  }
  if (epilogue.addend.data != nullptr) {
    const T* const addend = epilogue.addend.at(row, col);
    const std::int64_t stride = epilogue.addend.row_stride;
    if (epilogue.addend.col_stride == 0) {
      tile.for_each([&](V& sum, int i, int) __attribute__((always_inline)) {
        sum = fma(V(addend[i * stride]), epilogue.beta, sum);
      });
    } else {
      tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
        sum = fma(V::load(addend + i * stride + j, tile.lanes_at(j, count)), epilogue.beta, sum);
      });
    }
  }
}

// Also writes them.
template <int kRows, int kVectors, typename T>
TESSERA_INLINE void finish_tile(RegisterTile<kRows, kVectors, T>& tile, const Epilogue<T>& epilogue,
                                std::int64_t row, std::int64_t col, std::int64_t count) {
  apply_epilogue(tile, epilogue, row, col, count);
  tile.store(epilogue.c.at(row, col), epilogue.c.row_stride, count);
}

// kRows by kVectors vectors of `c`. If kPartial, the last vector has only `lanes` columns.
template <int kRows, int kVectors, bool kPartial, typename T>
TESSERA_INLINE void multiply_tile(const Strip<T>& strip, const Panels<T>& panels, const T* b,
                                  const Epilogue<T>& epilogue, std::int64_t col,
                                  std::int64_t lanes) {
  using V = math::Vec<T>;
  const std::int64_t count = kPartial ? lanes : V::kLanes;
  RegisterTile<kRows, kVectors, T> tile;
  const T* a = strip.a.data;
  const auto for_each_stretch = [&](const auto& add_terms) __attribute__((always_inline)) {
    for (std::int64_t left = panels.depth; left > 0;) {
      const std::int64_t terms = at_most(left, strip.upcoming->pace);
      strip.upcoming->blocks.fetch();
      add_terms(terms);
      left -= terms;
    }
  };

  // With constant strides, an unrolled loop has a tenth fewer instructions. That counts where two
  // hardware threads share a core, and take turns at issuing.
  constexpr bool kUnrolls =
      std::is_floating_point_v<T> && kRows > kTileRows / 2 && kVectors > 1 && !kPartial;
  if (kUnrolls && strip.a.col_stride == 1 && panels.row_stride == kTileCols<T>) {
    for_each_stretch([&](std::int64_t terms) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (; terms > 0; --terms, ++a, b += kTileCols<T>) tile.add_term(a, strip.a.row_stride, b);
    });
  } else {
    for_each_stretch([&](std::int64_t terms) __attribute__((always_inline)) {
      for (; terms > 0; --terms, a += strip.a.col_stride, b += panels.row_stride) {
        tile.add_term(a, strip.a.row_stride, b, count);
      }
    });
  }

  finish_tile(tile, epilogue, strip.first_row, col, count);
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
  for (; col + kTileCols<T> <= end; col += kTileCols<T>, b += panels.panel_stride) {
    if (panels.depth >= kPrefetchDepth) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const T* const c = epilogue.c.at(strip.first_row + i, col);
        for (std::int64_t j = 0; j < kTileCols<T>; j += kLine) __builtin_prefetch(c + j, 1);
      }
    }
    multiply_tile<kRows, kTileVectors, false>(strip, panels, b, epilogue, col, 0);
  }
  // A lone vector has too few sums to keep the processor busy. Where masks are cheap, a ragged edge
  // is one tile, in the strips that make up nearly all of a product.
  if constexpr (math::kHasMaskedMoves && kRows == kTileRows) {
    constexpr std::int64_t kLanes = math::Vec<T>::kLanes;
    if (const std::int64_t lanes = (end - col) % kLanes; lanes != 0) {
      return with_constant<kTileVectors>(
          pieces_of(end - col, kLanes), [&]<int kVectors>() __attribute__((always_inline)) {
            multiply_tile<kRows, kVectors, true>(strip, panels, b, epilogue, col, lanes);
          });
    }
  }
  multiply_edge<kRows, kTileVectors - 1>(strip, panels, b, epilogue, col, end - col);
}

// The same for a number of rows that is known only now.
template <typename T>
TESSERA_INLINE void multiply_strip(std::int64_t rows, const Strip<T>& strip,
                                   const Panels<T>& panels, const Epilogue<T>& epilogue) {
  with_constant<kStripRows<T>>(rows, [&]<int kRows>() __attribute__((always_inline)) {
    multiply_strip<kRows>(strip, panels, epilogue);
  });
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
