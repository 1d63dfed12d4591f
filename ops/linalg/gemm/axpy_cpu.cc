// The kernels that add multiples of whole rows of `b`, for thin products with a wide result.
//
// These are bound by memory. A tile of the outer-product kernel crosses the rows of the large
// matrix, and so defeats the prefetcher; here its rows are read from end to end. The elements of
// `a` stay in registers, and the small matrix in cache.
//
//   axpy:   few rows, as in the gradient of a linear layer's input. The large matrix is `b`.
//   update: few terms, as in the gradient of its weight. The large matrix is `c`.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

using math::Vec;

// The axpy kernel's block of `a`. With a sum per row and a vector of `b`, it fills 16 registers.
constexpr int kBlockRows = 3;
constexpr int kBlockTerms = 4;

// Calls `step(at, count)` for each vector of a row.
template <typename T, typename Step>
TESSERA_INLINE void for_each_vector(std::int64_t cols, const Step& step) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  std::int64_t at = 0;
  for (; at + kLanes <= cols; at += kLanes) step(at, kLanes);
  if (at < cols) step(at, cols - at);
}

// A block of `a` in registers, times as many rows of `b`.
template <int kRows, int kTerms, typename T>
class Block {
 public:
  using V = Vec<T>;

  TESSERA_INLINE explicit Block(Typed<T> a) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kTerms; ++i) {
      factors_[i / kTerms][i % kTerms] = *a.at(i / kTerms, i % kTerms);
    }
  }

  template <typename B>
  TESSERA_INLINE void multiply(V (&sums)[kRows], Typed<B> b, std::int64_t at,
                               std::int64_t count) const {
#pragma GCC unroll 8
    for (int p = 0; p < kTerms; ++p) {
      const V row = math::load_as<T>(b.data + p * b.row_stride + at, count);
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        sums[i] = p == 0 ? factors_[i][p] * row : fma(factors_[i][p], row, sums[i]);
      }
    }
  }

 private:
  V factors_[kRows][kTerms];
};

// c = beta * addend + alpha * a @ b for these rows and columns of `c`, one row at a time.
template <int kTerms, typename T>
[[gnu::noinline]] void update_rows(Typed<T> a, Typed<T> b, std::int64_t terms,
                                   const Epilogue<T>& epilogue, std::int64_t first_row,
                                   std::int64_t rows, std::int64_t col, std::int64_t cols) {
  if constexpr (kTerms > 1) {
    if (terms < kTerms) {
      return update_rows<kTerms - 1>(a, b, terms, epilogue, first_row, rows, col, cols);
    }
  }
  using V = Vec<T>;
  const bool adds = epilogue.addend.data != nullptr;
  const std::int64_t addend_step = adds ? epilogue.addend.col_stride : 0;
  const V alpha = epilogue.alpha;
  const V beta = adds ? epilogue.beta : 0;
  for (std::int64_t row = first_row; row < first_row + rows; ++row, a.data += a.row_stride) {
    const Block<1, kTerms, T> block(a);
    T* const c = epilogue.c.at(row, col);
    const T* addend = adds ? epilogue.addend.at(row, col) : nullptr;
    T repeated[V::kLanes];  // stands for a whole row of one value
    if (addend_step == 0) {
      V(adds ? *addend : 0).store(repeated);
      addend = repeated;
    }
    for_each_vector<T>(cols,
                       [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
                         V sum[1];
                         block.multiply(sum, b, at, count);
                         // In this order, a tiny alpha leads to no subnormal number unless the
                         // result is one.
                         const V start = V::load(addend + at * addend_step, count) * beta;
                         fma(sum[0], alpha, start).store(c + at, count);
                       });
  }
}

// sums += a @ b for one block. The rows of `sums` have whole vectors.
template <int kRows, int kTerms, typename T, typename B>
TESSERA_INLINE void add_block(Typed<T> sums, Typed<T> a, Typed<B> b, std::int64_t rows,
                              std::int64_t cols) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return add_block<kRows - 1, kTerms>(sums, a, b, rows, cols);
  }
  using V = Vec<T>;
  const Block<kRows, kTerms, T> block(a);
  for_each_vector<T>(cols, [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
    V terms[kRows];
    block.multiply(terms, b, at, count);
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) {
      T* const sum = sums.data + i * sums.row_stride + at;
      (V::load(sum) + terms[i]).store(sum);
    }
  });
}

// The same for `m` rows, and for `groups` times kTerms rows of `b`.
template <int kTerms, typename T, typename B>
[[gnu::noinline]] void add_blocks(Typed<T> sums, Typed<T> a, Typed<B> b, std::int64_t m,
                                  std::int64_t groups, std::int64_t cols) {
  for (; groups > 0; --groups, a.data += kTerms * a.col_stride, b.data += kTerms * b.row_stride) {
    for (std::int64_t row = 0, rows = 0; row < m; row += rows) {
      rows = next_piece(m - row, kBlockRows);
      add_block<kBlockRows, kTerms>(sums.from(row, 0), a.from(row, 0), b, rows, cols);
    }
  }
}

// `matrix` in place, or if `pack` a copy of it in `buffer`.
template <typename T>
TESSERA_INLINE Typed<T> readable(const StridedMatrix& matrix, std::int64_t rows, std::int64_t cols,
                                 bool pack, T* buffer) {
  if (!pack) return Typed<T>(matrix);
  const StridedMatrix copy = row_major(buffer, dtype_of<T>(), cols);
  copy_matrix(copy, matrix, rows, cols);
  return Typed<T>(copy);
}

template <typename T>
void axpy(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  // A cache line between the rows of the sums keeps them in different sets.
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  const std::int64_t stride = round_up(at_most(product.n, plan.width), kLine) + kLine;
  const PackBuffer<T> buffer(product.m * (stride + (plan.pack_a ? product.k : 0)));
  const Typed<T> sums(row_major(buffer.data(), dtype_of<T>(), stride));
  T one = 1;
  const Typed<T> identity(row_major(&one, dtype_of<T>(), 0));
  const std::int64_t whole = product.k / kBlockTerms * kBlockTerms;

  Epilogue<T> epilogue(product);
  for (std::int64_t i = 0; i < repeat.size; ++i, epilogue.step(repeat)) {
    const Typed<T> a = readable(product.a.moved(i * repeat.a), product.m, product.k, plan.pack_a,
                                sums.at(product.m, 0));
    for (std::int64_t col = 0, cols = 0; col < product.n; col += cols) {
      const std::int64_t left = product.n - col;
      const std::int64_t padded = round_up(next_piece(left, plan.width), Vec<T>::kLanes);
      cols = at_most(padded, left);
      for (std::int64_t row = 0; row < product.m; ++row) {
        __builtin_memset(sums.at(row, 0), 0, padded * sizeof(T));
      }
      visit_source<T>(product.b.dtype, [&]<typename B>(B) {
        const Typed<B> b(product.b.moved(i * repeat.b + col));
        add_blocks<kBlockTerms>(sums, a, b, product.m, whole / kBlockTerms, cols);
        add_blocks<1>(sums, a.from(0, whole), b.from(whole, 0), product.m, product.k - whole, cols);
      });
      for (std::int64_t row = 0; row < product.m; ++row) {
        update_rows<1>(identity, sums.from(row, 0), 1, epilogue, row, 1, col, cols);
      }
    }
  }
}

template <typename T>
void update(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  constexpr std::int64_t kPackedRows = 128;
  const std::int64_t k = product.k;
  const std::int64_t a_elements = plan.pack_a ? kPackedRows * k : 0;
  const PackBuffer<T> buffer(a_elements + (plan.pack_b ? k * at_most(product.n, plan.width) : 0));

  Epilogue<T> epilogue(product);
  for (std::int64_t i = 0; i < repeat.size; ++i, epilogue.step(repeat)) {
    for (std::int64_t col = 0; col < product.n; col += plan.width) {
      const std::int64_t cols = at_most(product.n - col, plan.width);
      const Typed<T> b = readable(product.b.moved(i * repeat.b).from(0, col), k, cols, plan.pack_b,
                                  buffer.data() + a_elements);
      for (std::int64_t row = 0; row < product.m; row += kPackedRows) {
        const std::int64_t rows = at_most(product.m - row, kPackedRows);
        const Typed<T> a = readable(product.a.moved(i * repeat.a).from(row, 0), rows, k,
                                    plan.pack_a, buffer.data());
        update_rows<kUpdateTerms>(a, b, k, epilogue, row, rows, col, cols);
      }
    }
  }
}

}  // namespace

template <typename Isa>
void multiply_axpy_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const auto run = [&]<typename T>(T) {
    plan.kernel == Kernel::kAxpy ? axpy<T>(product, plan, repeat)
                                 : update<T>(product, plan, repeat);
  };
  plan.dtype == DType::kFloat32 ? run(float{}) : run(double{});
}

template void multiply_axpy_cpu(ThisIsa, const Gemm&, const Plan&, const BatchAxis&);

}  // namespace tessera::internal::matrix_product
