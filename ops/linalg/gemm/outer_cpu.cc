// The outer-product kernel's walk through the caches.
//
// A block of `b` stays in the second-level cache while all the strips of `a` pass by it. A strip
// stays in the first-level cache, and walks along its rows of `c`. Rows of `a` that are arrays are
// already in the order that a strip wants, and are not copied.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"
#include "tessera/ops/linalg/gemm/outer_narrow_cpu.h"
#include "tessera/ops/linalg/gemm/outer_pack_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"
#include "tessera/ops/linalg/gemm/outer_walk_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

// The fewest terms between two prefetches. The unrolled loop takes a multiple of it best.
constexpr std::int64_t kPaceUnit = 8;

// Spreads `pieces` prefetches over the tiles of `rows` rows.
template <typename T>
std::int64_t pace_for(std::int64_t pieces, std::int64_t rows, const Panels<T>& panels) {
  const std::int64_t tiles = pieces_of(rows, kStripRows<T>) * pieces_of(panels.cols, kTileCols<T>);
  if (pieces <= tiles) return panels.depth;
  const std::int64_t units = panels.depth / pieces_of(pieces, tiles) / kPaceUnit;
  return (units > 0 ? units : 1) * kPaceUnit;
}

// Multiplies `rows` rows of `a`, wherever they are, by the block. If `looks_ahead`, each strip
// fetches the rows of the next.
template <typename T>
TESSERA_INLINE void multiply_strips(Typed<T> a, std::int64_t first_row, std::int64_t rows,
                                    const Panels<T>& panels, const Epilogue<T>& epilogue,
                                    Upcoming& upcoming, bool looks_ahead = false) {
  constexpr DType kDType = dtype_of<T>();
  while (rows > 0) {
    const std::int64_t count = next_piece(rows, kStripRows<T>);
    T* const next = a.at(count, 0);
    if (looks_ahead) {
      upcoming.blocks.set(Upcoming::kA,
                          {row_major(next, kDType, a.row_stride), count, panels.depth});
    }
    multiply_strip<T>(count, {a, first_row, &upcoming}, panels, epilogue);
    epilogue.activate(first_row, count, panels.first_col, panels.cols);
    a.data = next;
    first_row += count;
    rows -= count;
  }
}

// The same, by the loop for narrow blocks where that applies.
template <typename T>
TESSERA_INLINE void multiply_rows(Typed<T> a, std::int64_t first_row, std::int64_t rows,
                                  const Panels<T>& panels, const Epilogue<T>& epilogue,
                                  Upcoming& upcoming, bool looks_ahead = false) {
  const std::int64_t done = multiply_if_narrow(a, first_row, rows, panels, epilogue);
  epilogue.activate(first_row, done, panels.first_col, panels.cols);
  multiply_strips(a.from(done, 0), first_row + done, rows - done, panels, epilogue, upcoming,
                  looks_ahead);
}

template <typename T>
void multiply_unpacked_rows(const StridedMatrix& a, std::int64_t rows, const Panels<T>& panels,
                            const Epilogue<T>& epilogue, Upcoming& upcoming) {
  const bool looks_ahead = a.col_stride == 1 && rows > kPackedRows;
  const std::int64_t pieces = looks_ahead ? Lookahead(a, rows, panels.depth).pieces() : 0;
  upcoming.pace = pace_for(pieces + upcoming.blocks.pieces(Upcoming::kB), rows, panels);
  multiply_rows(Typed<T>(a), 0, rows, panels, epilogue, upcoming, looks_ahead);
}

template <typename T>
void pack_and_multiply_rows(const StridedMatrix& a, std::int64_t rows, T* buffer,
                            const Panels<T>& panels, const Epilogue<T>& epilogue,
                            Upcoming& upcoming) {
  const Typed<T> copy(row_major(buffer, dtype_of<T>(), packed_row_stride<T>(panels.depth)));
  for (std::int64_t row = 0; row < rows; row += kPackedRows) {
    const std::int64_t count = at_most(rows - row, kPackedRows);
    pack_a(copy, a.from(row, 0), count, panels.depth);
    const Lookahead next(a.from(row + count, 0), at_most(rows - row - count, kPackedRows),
                         panels.depth);
    upcoming.blocks.set(Upcoming::kA, next);
    const std::int64_t share = pieces_of(upcoming.blocks.pieces(Upcoming::kB) * count, rows - row);
    upcoming.pace = pace_for(next.pieces() + share, count, panels);
    multiply_rows(copy, row, count, panels, epilogue, upcoming);
  }
}

template <typename T>
TESSERA_INLINE Panels<T> panels_in_place(const StridedMatrix& b, std::int64_t depth,
                                         std::int64_t first_col, std::int64_t cols) {
  return {.data = static_cast<const T*>(b.data),
          .row_stride = b.row_stride,
          .panel_stride = kTileCols<T>,
          .depth = depth,
          .first_col = first_col,
          .cols = cols};
}

// The first strip times a whole panel of `b`, which it packs as it reads it.
template <typename T>
[[gnu::noinline]] void multiply_and_pack(const Typed<T> a, const Typed<T> b, T* packed,
                                         std::int64_t depth, const Epilogue<T>& epilogue,
                                         std::int64_t col) {
  using V = math::Vec<T>;
  RegisterTile<kStripRows<T>, kTileVectors, T> tile;
  const T* column = a.data;
  const T* from = b.data;
  for (; depth > 0; --depth, column += a.col_stride, from += b.row_stride, packed += kTileCols<T>) {
    V row[kTileVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kTileVectors; ++j) {
      row[j] = V::load(from + j * V::kLanes);
      row[j].store(packed + j * V::kLanes);
    }
    tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
      sum = fma(V(column[i * a.row_stride]), row[j / V::kLanes], sum);
    });
  }
  finish_tile(tile, epilogue, 0, col, V::kLanes);
}

// Few rows do not repay a copy of the whole block. They take it a panel at a time, which then stays
// in the first-level cache.
template <typename T>
void multiply_by_panels(const Block& block, std::int64_t rows, T* packed,
                        const Epilogue<T>& epilogue, Upcoming& upcoming) {
  const Typed<T> a(block.a);
  Panels<T> panel = {.data = packed,
                     .row_stride = kTileCols<T>,
                     .panel_stride = 0,
                     .depth = block.depth,
                     .first_col = block.col,
                     .cols = block.cols};
  const std::int64_t later_rows = rows > kStripRows<T> ? rows - kStripRows<T> : rows;
  upcoming.pace = pace_for(upcoming.blocks.pieces(Upcoming::kB), later_rows, panel);
  for (std::int64_t col = 0; col < block.cols; col += kTileCols<T>) {
    const Typed<T> b = Typed<T>(block.b).from(0, col);
    panel.first_col = block.col + col;
    panel.cols = at_most(block.cols - col, kTileCols<T>);
    const std::int64_t done =
        panel.cols == kTileCols<T> && rows >= kStripRows<T> ? kStripRows<T> : 0;
    if (done > 0) {
      multiply_and_pack(a, b, packed, block.depth, epilogue, panel.first_col);
      epilogue.activate(0, done, panel.first_col, panel.cols);
    } else {
      pack_rows(packed, 0, b, block.depth, panel.cols);
    }
    multiply_strips(a.from(done, 0), done, rows - done, panel, epilogue, upcoming);
  }
}

template <typename T>
void multiply_few_rows(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const PackBuffer<T> buffer(at_most(product.k, plan.depth) * kTileCols<T>);
  const auto multiply = [&](const Block& block, const Epilogue<T>& epilogue, Upcoming& upcoming) {
    multiply_by_panels(block, product.m, buffer.data(), epilogue, upcoming);
  };
  for_each_block<T>(product, plan, repeat, multiply);
}

// Products of one block that need neither packing nor prefetching, and so may be tiny: only
// pointers change per product.
template <typename T>
void multiply_in_place(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  Typed<T> a(product.a);
  Panels<T> panels = panels_in_place<T>(product.b, product.k, 0, product.n);
  Epilogue<T> epilogue(product);
  epilogue.activation = plan.activation;
  Upcoming nothing;
  for (std::int64_t i = 0; i < repeat.size; ++i) {
    multiply_rows(a, 0, product.m, panels, epilogue, nothing);
    a.data += repeat.a;
    panels.data += repeat.b;
    epilogue.step(repeat);
  }
}

template <typename T>
void multiply_by_blocks(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const std::int64_t max_depth = at_most(product.k, plan.depth);
  const std::int64_t max_cols = round_up(at_most(product.n, plan.width), kTileCols<T>);
  const std::int64_t max_rows = round_up(at_most(product.m, kPackedRows), math::Vec<T>::kLanes);
  const std::int64_t panel_elements =
      plan.pack_b ? max_cols / kTileCols<T> * packed_panel_stride<T>(max_depth) : 0;
  const std::int64_t staged = plan.pack_b ? staging_elements<T>(max_depth, max_cols) : 0;
  const std::int64_t strips = plan.pack_a ? max_rows * packed_row_stride<T>(max_depth) : 0;
  const PackBuffer<T> buffer(panel_elements + (staged > strips ? staged : strips));
  T* const packed_b = buffer.data();
  T* const spare = packed_b + panel_elements;

  const auto multiply = [&](const Block& block, const Epilogue<T>& epilogue, Upcoming& upcoming) {
    Panels<T> panels = panels_in_place<T>(block.b, block.depth, block.col, block.cols);
    if (plan.pack_b) {
      pack_b(packed_b, spare, block.b, block.depth, block.cols);
      panels.data = packed_b;
      panels.row_stride = kTileCols<T>;
      panels.panel_stride = packed_panel_stride<T>(block.depth);
    }
    if (plan.pack_a) {
      pack_and_multiply_rows(block.a, product.m, spare, panels, epilogue, upcoming);
    } else {
      multiply_unpacked_rows(block.a, product.m, panels, epilogue, upcoming);
    }
  };
  for_each_block<T>(product, plan, repeat, multiply);
}

}  // namespace

template <typename Isa>
void multiply_outer_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const bool one_block =
      product.m <= kPackedRows && product.k <= plan.depth && product.n <= plan.width;
  const bool in_place = product.k == 0 || (one_block && !plan.pack_a && !plan.pack_b);
  visit_compute_dtype(plan.dtype, [&]<typename T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      if (plan.by_panels) return multiply_few_rows<T>(product, plan, repeat);
    }
    in_place ? multiply_in_place<T>(product, plan, repeat)
             : multiply_by_blocks<T>(product, plan, repeat);
  });
}

template void multiply_outer_cpu(ThisIsa, const Gemm&, const Plan&, const BatchAxis&);

}  // namespace tessera::internal::matrix_product
