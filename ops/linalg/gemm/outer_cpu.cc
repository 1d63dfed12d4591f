// The outer-product kernel's walk through the caches.
//
// A block of `b` stays in the second-level cache while all the strips of `a` pass by it. A strip
// stays in the first-level cache, and walks along its rows of `c`. Rows of `a` that are arrays are
// already in the order that a strip wants, and are not copied.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"
#include "tessera/ops/linalg/gemm/outer_pack_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

// The rows of `a` that are packed at a time: whole strips, and whole cache lines of a column.
constexpr std::int64_t kPackedRows = 48;

// Multiplies `rows` rows of `a`, wherever they are, by the block.
template <typename T>
TESSERA_INLINE void multiply_rows(Typed<T> a, std::int64_t first_row, std::int64_t rows,
                                  const Panels<T>& panels, const Epilogue<T>& epilogue) {
  const bool prefetch = a.col_stride == 1 && rows > kPackedRows;
  while (rows > 0) {
    const std::int64_t count = next_piece(rows, kStripRows<T>);
    T* const next = a.at(count, 0);
    multiply_strip<T>(count, {a, first_row, prefetch ? next : nullptr}, panels, epilogue);
    a.data = next;
    first_row += count;
    rows -= count;
  }
}

template <typename T>
void pack_and_multiply_rows(const StridedMatrix& a, std::int64_t rows, T* buffer,
                            const Panels<T>& panels, const Epilogue<T>& epilogue) {
  constexpr DType kDType = dtype_of<T>();
  constexpr std::int64_t kRows = kStripRows<T>;
  const std::int64_t depth = panels.depth;
  const bool has_columns = a.transposed().has_rows_of(kDType);
  for (std::int64_t row = 0, count = 0; row < rows; row += count) {
    count = at_most(rows - row, kPackedRows);
    if (has_columns && count >= kRows) {
      count -= count % kRows;
      pack_strips(buffer, Typed<T>(a.from(row, 0)), count / kRows, depth);
      for (std::int64_t i = 0; i < count; i += kRows) {
        const Typed<T> strip(row_major(buffer + i * (depth + 1), kDType, kRows).transposed());
        multiply_strip<kRows, T>({strip, row + i, nullptr}, panels, epilogue);
      }
    } else {
      const StridedMatrix copy = row_major(buffer, kDType, depth);
      copy_matrix(copy, a.from(row, 0), count, depth);
      multiply_rows(Typed<T>(copy), row, count, panels, epilogue);
    }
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

// Products of one block that need no packing, and so may be tiny: only pointers change per product.
template <typename T>
void multiply_in_place(const Gemm& product, const BatchAxis& repeat) {
  Typed<T> a(product.a);
  Panels<T> panels = panels_in_place<T>(product.b, product.k, 0, product.n);
  Epilogue<T> epilogue(product);
  for (std::int64_t i = 0; i < repeat.size; ++i) {
    multiply_rows(a, 0, product.m, panels, epilogue);
    a.data += repeat.a;
    panels.data += repeat.b;
    epilogue.step(repeat);
  }
}

template <typename T>
void multiply_by_blocks(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const std::int64_t max_depth = at_most(product.k, plan.depth);
  const std::int64_t max_cols = round_up(at_most(product.n, plan.width), kTileCols<T>);
  const std::int64_t panel_elements =
      plan.pack_b ? max_cols / kTileCols<T> * packed_panel_stride<T>(max_depth) : 0;
  const std::int64_t staged = plan.pack_b ? staging_elements<T>(max_depth, max_cols) : 0;
  const std::int64_t strips = plan.pack_a ? at_most(product.m, kPackedRows) * (max_depth + 1) : 0;
  const PackBuffer<T> buffer(panel_elements + (staged > strips ? staged : strips));
  T* const packed_b = buffer.data();
  T* const spare = packed_b + panel_elements;

  const auto multiply_block = [&](const StridedMatrix& a, const StridedMatrix& b,
                                  std::int64_t depth, std::int64_t col, std::int64_t cols,
                                  const Epilogue<T>& epilogue) {
    Panels<T> panels = panels_in_place<T>(b, depth, col, cols);
    if (plan.pack_b) {
      pack_b(packed_b, spare, b, depth, cols);
      panels.data = packed_b;
      panels.row_stride = kTileCols<T>;
      panels.panel_stride = packed_panel_stride<T>(depth);
    }
    if (plan.pack_a) {
      pack_and_multiply_rows(a, product.m, spare, panels, epilogue);
    } else {
      multiply_rows(Typed<T>(a), 0, product.m, panels, epilogue);
    }
  };

  Epilogue<T> first(product);
  for (std::int64_t i = 0; i < repeat.size; ++i, first.step(repeat)) {
    const StridedMatrix a = product.a.moved(i * repeat.a);
    const StridedMatrix b = product.b.moved(i * repeat.b);
    const Epilogue<T> later = first.accumulating();
    for (std::int64_t col = 0, cols = 0; col < product.n; col += cols) {
      const std::int64_t left = product.n - col;
      cols = at_most(round_up(next_piece(left, plan.width), kTileCols<T>), left);
      for (std::int64_t done = 0, depth = 0; done < product.k; done += depth) {
        depth = next_piece(product.k - done, plan.depth);
        multiply_block(a.from(0, done), b.from(done, col), depth, col, cols,
                       done == 0 ? first : later);
      }
    }
  }
}

}  // namespace

template <typename Isa>
void multiply_outer_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const bool one_block = product.k <= plan.depth && product.n <= plan.width;
  const bool in_place = product.k == 0 || (one_block && !plan.pack_a && !plan.pack_b);
  visit_compute_dtype(plan.dtype, [&]<typename T>(T) {
    in_place ? multiply_in_place<T>(product, repeat) : multiply_by_blocks<T>(product, plan, repeat);
  });
}

template void multiply_outer_cpu(ThisIsa, const Gemm&, const Plan&, const BatchAxis&);

}  // namespace tessera::internal::matrix_product
