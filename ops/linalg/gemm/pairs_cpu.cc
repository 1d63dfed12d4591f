// The outer-product kernel for bfloat16, with two terms to a step.
//
// A lane holds two neighbouring terms, the earlier in its low half. A row of `a` is such pairs as
// it is, and a row of a panel interleaves two rows of `b`.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"
#include "tessera/ops/linalg/gemm/outer_pack_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"
#include "tessera/ops/linalg/gemm/outer_walk_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

using Word = std::uint16_t;
using Pair = std::uint32_t;
using Pairs = math::Vec<Pair>;
using Sums = math::Vec<float>;

// 2^-56. From there on a bfloat16 is a multiple of 2^-63, so products and their sums are multiples
// of 2^-126, the least normal number.
constexpr Word kLeastSafe = (127 - 56) << 7;

// The rows of `b` that are made arrays at a time: a cache line of each column.
constexpr std::int64_t kStagedRows = 32;

TESSERA_INLINE Sums add_pair_products(Sums sums, Pairs a, Pairs b) {
#ifdef __AVX512F__
  // The intrinsic would need the whole file, and all that it inlines, built for another target.
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#else
  // The instruction's definition. Each product is exact, so `fma` need not be fused.
  const auto flushed = [](Sums x) { return select(abs(x) < 0x1p-126, copysign(Sums(0), x), x); };
  const auto add = [&](Pairs x, Pairs y) {
    sums = flushed(fma(flushed(math::bit_cast<float>(x)), flushed(math::bit_cast<float>(y)), sums));
  };
  add(a & 0xffff0000U, b & 0xffff0000U);
  add(a << 16, b << 16);
  return sums;
#endif
}

// Deals `rows` rows, which are arrays, out to the panels. Zeros make up a last pair, and whole
// vectors.
void interleave_rows(Pair* panels, std::int64_t panel_stride, Typed<Word> b, std::int64_t rows,
                     std::int64_t cols) {
  constexpr std::int64_t kCols = kTileCols<Pair>;
  for (std::int64_t row = 0; row < rows; row += 2, panels += kCols) {
    const auto move = [&](std::int64_t col, std::int64_t count) __attribute__((always_inline)) {
      Pairs pairs = math::convert<Pair>(math::HalfWords::load(b.at(row, col), count));
      if (row + 1 < rows) {
        pairs =
            pairs | (math::convert<Pair>(math::HalfWords::load(b.at(row + 1, col), count)) << 16);
      }
      pairs.store(panels + col / kCols * panel_stride + col % kCols);
    };
    std::int64_t col = 0;
    for (; col + Pairs::kLanes <= cols; col += Pairs::kLanes) move(col, Pairs::kLanes);
    if (col < cols) move(col, cols - col);
  }
}

void pack_pairs_of_b(Pair* panels, std::int64_t panel_stride, void* staging, const StridedMatrix& b,
                     std::int64_t depth, std::int64_t cols) {
  for (std::int64_t row = 0; row < depth; row += kStagedRows) {
    const std::int64_t count = at_most(depth - row, kStagedRows);
    StridedMatrix rows = b.from(row, 0);
    if (b.col_stride != 1) {
      rows = row_major(staging, b.dtype, cols);
      copy_matrix(rows, b.from(row, 0), count, cols);
    }
    interleave_rows(panels + row / 2 * kTileCols<Pair>, panel_stride, Typed<Word>(rows), count,
                    cols);
  }
}

void pack_pairs_of_a(Typed<Pair> to, const StridedMatrix& a, std::int64_t rows,
                     std::int64_t depth) {
  for (std::int64_t row = 0; depth % 2 == 1 && row < rows; ++row) *to.at(row, depth / 2) = 0;
  copy_matrix(row_major(to.data, a.dtype, 2 * to.row_stride), a, rows, depth);
}

template <int kRows, int kVectors>
TESSERA_INLINE void multiply_tile(const Strip<Pair>& strip, const Pair* b, std::int64_t depth,
                                  const Epilogue<float>& epilogue, std::int64_t col,
                                  std::int64_t count) {
  strip.upcoming->blocks.fetch();
  RegisterTile<kRows, kVectors, float> tile;
  for (const Pair* a = strip.a.data; depth > 0; --depth, ++a, b += kTileCols<Pair>) {
    tile.for_each([&](Sums& sum, int i, int j) __attribute__((always_inline)) {
      sum = add_pair_products(sum, a[i * strip.a.row_stride], Pairs::load(b + j));
    });
  }
  finish_tile(tile, epilogue, strip.first_row, col, count);
}

template <int kRows>
[[gnu::noinline]] void multiply_pair_strip(const Strip<Pair>& strip, const Panels<Pair>& panels,
                                           const Epilogue<float>& epilogue) {
  const std::int64_t end = panels.first_col + panels.cols;
  const Pair* b = panels.data;
  std::int64_t col = panels.first_col;
  for (; col + kTileCols<Pair> <= end; col += kTileCols<Pair>, b += panels.panel_stride) {
    multiply_tile<kRows, kTileVectors>(strip, b, panels.depth, epilogue, col, Sums::kLanes);
  }
  for (; col < end; col += Sums::kLanes, b += Sums::kLanes) {
    multiply_tile<kRows, 1>(strip, b, panels.depth, epilogue, col,
                            at_most(end - col, Sums::kLanes));
  }
}

void multiply_block(const StridedMatrix& a, std::int64_t rows, std::int64_t depth, Pair* buffer,
                    const Panels<Pair>& panels, const Epilogue<float>& epilogue,
                    Upcoming& upcoming) {
  const Typed<Pair> copy(row_major(buffer, DType::kInt32, packed_row_stride<Pair>(panels.depth)));
  for (std::int64_t first = 0; first < rows; first += kPackedRows) {
    const std::int64_t count = at_most(rows - first, kPackedRows);
    pack_pairs_of_a(copy, a.from(first, 0), count, depth);
    upcoming.blocks.set(Upcoming::kA, {a.from(first + count, 0),
                                       at_most(rows - first - count, kPackedRows), depth});
    for (std::int64_t row = 0, height = 0; row < count; row += height) {
      height = next_piece(count - row, kTileRows);
      with_constant<kTileRows>(height, [&]<int kRows>() {
        multiply_pair_strip<kRows>({copy.from(row, 0), first + row, &upcoming}, panels, epilogue);
      });
    }
  }
}

}  // namespace

template <typename Isa>
void multiply_pairs_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const std::int64_t max_pairs = pieces_of(at_most(product.k, plan.depth), 2);
  const std::int64_t max_cols = round_up(at_most(product.n, plan.width), kTileCols<Pair>);
  const std::int64_t panel_stride = packed_panel_stride<Pair>(max_pairs);
  const std::int64_t panel_elements = max_cols / kTileCols<Pair> * panel_stride;
  const std::int64_t staged = kStagedRows / 2 * max_cols;
  const std::int64_t strips = kPackedRows * packed_row_stride<Pair>(max_pairs);
  const PackBuffer<Pair> buffer(panel_elements + (staged > strips ? staged : strips));
  Pair* const spare = buffer.data() + panel_elements;

  const auto multiply = [&](const Block& block, const Epilogue<float>& epilogue,
                            Upcoming& upcoming) {
    pack_pairs_of_b(buffer.data(), panel_stride, spare, block.b, block.depth, block.cols);
    const Panels<Pair> panels = {.data = buffer.data(),
                                 .row_stride = kTileCols<Pair>,
                                 .panel_stride = panel_stride,
                                 .depth = pieces_of(block.depth, 2),
                                 .first_col = block.col,
                                 .cols = block.cols};
    multiply_block(block.a, product.m, block.depth, spare, panels, epilogue, upcoming);
  };
  for_each_block<float>(product, plan, repeat, multiply);
}

template <typename Isa>
bool has_tiny_element_cpu(Isa, const StridedMatrix& matrix, std::int64_t rows, std::int64_t cols) {
  using Words = math::Vec<Word>;
  Words least = 0xffff;  // of the magnitudes less one, which sends zero to the top
  const auto take = [&](Words x) { least = min(least, (x & 0x7fff) - 1); };
  for (std::int64_t row = 0; row < rows; ++row) {
    const Word* const words = Typed<Word>(matrix).at(row, 0);
    std::int64_t col = 0;
    for (; col + Words::kLanes <= cols; col += Words::kLanes) take(Words::load(words + col));
    if (col < cols) take(Words::load(words + col, cols - col));
  }
  return any(least < kLeastSafe - 1);
}

template void multiply_pairs_cpu(ThisIsa, const Gemm&, const Plan&, const BatchAxis&);
template bool has_tiny_element_cpu(ThisIsa, const StridedMatrix&, std::int64_t, std::int64_t);

}  // namespace tessera::internal::matrix_product
