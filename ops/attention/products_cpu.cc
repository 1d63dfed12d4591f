// A product is cut into panels of columns, and a panel into blocks of a few rows, whose sums stay
// in registers for the whole depth.

#include "tessera/ops/attention/products_cpu.h"

#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {
namespace {

// The sums take three quarters of the registers. The rest hold a row of `b` and an element of `a`.
constexpr int kBlockRows = 6;
constexpr int kBlockVectors = math::kVectorRegisters / 8;

// So many independent sums keep the multipliers busy. One or two rows get them from a wider panel.
constexpr int kBusySums = 8;

// The sums of a block, with the terms of weight zero left out.
template <typename T>
[[gnu::cold, gnu::noinline]] void add_nonzero_terms(Product<T> product, std::int64_t row,
                                                    std::int64_t rows, std::int64_t col,
                                                    std::int64_t cols) {
  using V = math::Vec<T>;
  for (std::int64_t i = row; i < row + rows; ++i) {
    const T* const weights = product.a.data + i * product.a.row_stride;
    for (std::int64_t j = col; j < col + cols; j += V::kLanes) {
      V sum = 0;
      for (std::int64_t k = 0; k < product.depth; ++k) {
        const T weight = weights[k * product.a.col_stride];
        if (weight != 0) sum = fma(V(weight), V::load(product.b[k] + j), sum);
      }
      (sum + V::load(product.c[i] + j)).store(product.c[i] + j);
    }
  }
}

template <int kRows, int kVectors, typename T>
TESSERA_INLINE void multiply_block(const Product<T>& product, bool adds, std::int64_t row,
                                   std::int64_t col) {
  using V = math::Vec<T>;
  product.upcoming->fetch();
  matrix_product::RegisterTile<kRows, kVectors, T> tile;
  const T* a = product.a.data + row * product.a.row_stride;
  const T* b = product.b.data + col;
  std::int64_t left = product.depth;
  if (kRows == kBlockRows && kVectors == kBlockVectors && product.a.col_stride == 1) {
#pragma GCC unroll 4
    for (; left > 0; --left, ++a, b += product.b.stride) tile.add_term(a, product.a.row_stride, b);
  } else {
#pragma GCC unroll 2
    for (; left > 0; --left, a += product.a.col_stride, b += product.b.stride) {
      tile.add_term(a, product.a.row_stride, b);
    }
  }

  T* const c = product.c[row] + col;
  if (!adds) return tile.store(c, product.c.stride);
  // An infinity or NaN in `b` spoils its whole column, so the first row shows it.
  V total;
  tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
    if (i == 0) total = j == 0 ? sum : total + sum;
  });
  if (any(is_nan(total * 0))) [[unlikely]] {
    return add_nonzero_terms(product, row, kRows, col, kVectors * V::kLanes);
  }
  tile.add_to(c, product.c.stride);
}

// The rows from `row` on, in blocks of at most kRows. The last two are made equal, since a low
// block is slow. The product is a copy, which no store can change.
template <int kRows, int kVectors, typename T>
[[gnu::noinline]] void multiply_panel(const Product<T>& original, bool adds, std::int64_t row,
                                      std::int64_t col) {
  const Product<T> product = original;
  for (; row + kRows <= product.rows; row += kRows) {
    const std::int64_t after = product.rows - row - kRows;
    if (after > 0 && after + 1 < kRows) break;
    multiply_block<kRows, kVectors>(product, adds, row, col);
  }
  if constexpr (kRows > 1) {
    if (row < product.rows) multiply_panel<kRows - 1, kVectors>(original, adds, row, col);
  }
}

// The columns from `col` on, in panels of at most kVectors.
template <int kVectors = kBusySums, typename T>
void multiply_columns(const Product<T>& product, bool adds, std::int64_t col) {
  constexpr bool kIsWide = kVectors > kBlockVectors;
  constexpr int kRows = kIsWide ? kBusySums / kVectors : kBlockRows;
  constexpr std::int64_t kCols = std::int64_t{kVectors} * math::Vec<T>::kLanes;
  if (!kIsWide || product.rows <= kRows) {
    for (; col + kCols <= whole_vectors<T>(product.width); col += kCols) {
      multiply_panel<kRows, kVectors>(product, adds, 0, col);
    }
  }
  if constexpr (kVectors > 1) {
    if (col < product.width) multiply_columns<kVectors / 2>(product, adds, col);
  }
}

// kProbes by kRows dot products. Each row is converted once for all the probes.
template <int kProbes, int kRows, typename T>
TESSERA_INLINE void dot_block(Rows<T> to, Rows<double> probes, Rows<T> rows, std::int64_t width) {
  using Wide = math::Vec<double>;
  Wide sums[kRows][kProbes] = {};
  for (std::int64_t k = 0; k < width; k += Wide::kLanes) {
#pragma GCC unroll 8
    for (int j = 0; j < kRows; ++j) {
      const Wide x = math::convert<double>(math::Vec<T, Wide::kLanes>::load(rows[j] + k));
#pragma GCC unroll 4
      for (int i = 0; i < kProbes; ++i) sums[j][i] = fma(Wide::load(probes[i] + k), x, sums[j][i]);
    }
  }
#pragma GCC unroll 8
  for (int j = 0; j < kRows; ++j) {
#pragma GCC unroll 4
    for (int i = 0; i < kProbes; ++i) to[j][i] = static_cast<T>(reduce_sum(sums[j][i]));
  }
}

// The probes from `i` on, at most kProbes at a time.
template <int kProbes, typename T>
TESSERA_INLINE void dot_probes(const Dots<T>& dots, std::int64_t i) {
  constexpr int kRows = kBusySums / kProbes;
  for (; i + kProbes <= dots.probe_count; i += kProbes) {
    const Rows<T> to = {dots.to.data + i, dots.to.stride};
    const Rows<double> probes = dots.probes.from(i);
    std::int64_t j = 0;
    for (; j + kRows <= dots.row_count; j += kRows) {
      dot_block<kProbes, kRows>(to.from(j), probes, dots.rows.from(j), dots.width);
    }
    for (; j < dots.row_count; ++j) {
      dot_block<kProbes, 1>(to.from(j), probes, dots.rows.from(j), dots.width);
    }
  }
  if constexpr (kProbes > 1) dot_probes<kProbes / 2>(dots, i);
}

}  // namespace

template <typename T>
void multiply(const Product<T>& product) {
  multiply_columns(product, /*adds=*/false, 0);
}

template <typename T>
void add_weighted(const Product<T>& product) {
  multiply_columns(product, /*adds=*/true, 0);
}

template <typename T>
void dot_rows(const Dots<T>& dots) {
  dot_probes<4>(dots, 0);
}

template void multiply(const Product<float>&);
template void multiply(const Product<double>&);
template void add_weighted(const Product<float>&);
template void add_weighted(const Product<double>&);
template void dot_rows(const Dots<float>&);
template void dot_rows(const Dots<double>&);

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
