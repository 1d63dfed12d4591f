// The dot kernel, for a few rows of `a` times a `b` whose columns are arrays: a linear layer on a
// small batch, a matrix times a vector, a dot product.
//
// Transposing `b` for the outer-product kernel would cost more than the arithmetic. Here vectors
// run along k instead, and `b` is read once, in place. A tile is a few rows by four columns, with a
// vector of partial sums per element, whose lanes are added up at the end.

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"
#include "tessera/ops/linalg/gemm/line_reader_cpu.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

using math::Vec;

constexpr int kCols = 4;

// A tile reads four columns side by side. The hardware prefetches them badly if they share pages,
// unless they are so short that they pass for one stream.
constexpr std::int64_t kLeastSharingBytes = 512;
constexpr std::int64_t kMostSharingBytes = 2048;

// A row takes a register per column and one for `a`, and `b` takes one more.
template <typename T>
constexpr int kMaxRows =
    std::is_floating_point_v<T> ? (math::kVectorRegisters - 1) / (kCols + 1) : 1;

// The sums of neighbouring lanes of `a`, then those of `b`, within each group of 16 bytes.
template <typename V>
TESSERA_INLINE V add_pairs(V a, V b) {
  constexpr int kGroup = 16 / sizeof(typename V::Element);
  constexpr auto kLeft = [](int i) {
    return i / kGroup * kGroup + i % kGroup * 2 % kGroup + i % kGroup * 2 / kGroup * V::kLanes;
  };
  using Left = decltype(kLeft);
  return shuffle(a, b, kLeft) + shuffle(a, b, [](int i) { return Left{}(i) + 1; });
}

template <typename V>
TESSERA_INLINE auto add_groups(V x) {
  if constexpr (sizeof(V) == 16) {
    return x;
  } else {
    return add_groups(lower_half(x) + upper_half(x));
  }
}

// c = beta * addend + alpha * values, for `count` elements of a row.
template <typename V, typename T>
TESSERA_INLINE void finish(V values, int count, const Epilogue<T>& epilogue, std::int64_t row,
                           std::int64_t col) {
  values *= epilogue.alpha;
  if (epilogue.addend.data != nullptr) {
    V addend = 0;
#pragma GCC unroll 4
    for (int j = 0; j < count; ++j) addend.raw[j] = *epilogue.addend.at(row, col + j);
    values = fma(addend, epilogue.beta, values);
  }
  T* const c = epilogue.c.at(row, col);
  if (count == V::kLanes && epilogue.c.col_stride == 1) return values.store(c);
#pragma GCC unroll 4
  for (int j = 0; j < count; ++j) c[j * epilogue.c.col_stride] = values[j];
}

// Adds up the lanes of each sum, for kCols elements of a row.
template <typename T>
TESSERA_INLINE void finish_row(const Vec<T> (&sums)[kCols], const Epilogue<T>& epilogue,
                               std::int64_t row, std::int64_t col) {
  const Vec<T> left = add_pairs(sums[0], sums[1]);
  const Vec<T> right = add_pairs(sums[2], sums[3]);
  if constexpr (sizeof(T) == 4) {
    finish(add_groups(add_pairs(left, right)), 4, epilogue, row, col);
  } else {
    finish(add_groups(left), 2, epilogue, row, col);
    finish(add_groups(right), 2, epilogue, row, col + 2);
  }
}

// Rows of `a` and columns of `b`, all arrays of `depth` elements.
template <typename T>
struct Arrays {
  const T* first;
  std::int64_t stride;
};

// More rows leave no time for the permutations, and need less from the cache.
template <int kRows, typename T, typename B>
constexpr bool kMayReadLines = math::kVectorBytes == kCacheLineBytes && kRows <= 3 &&
                               std::is_floating_point_v<T> && std::is_same_v<T, B>;

// Whether columns are best read by a LineReader, between their first vector and their last.
template <typename T>
TESSERA_INLINE bool suits_lines(Arrays<T> b, std::int64_t depth) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  constexpr std::int64_t kLeastVectors = 16;
  return depth >= kLeastVectors * kLine &&
         (b.stride % kLine != 0 || elements_past_line(b.first) != 0);
}

// Adds `count` terms from `at` on. `column_of(j)` is that part of a column.
template <int kRows, typename T, typename ColumnOf>
TESSERA_INLINE void add_terms(Vec<T> (&sums)[kRows][kCols], Arrays<T> a, std::int64_t at,
                              std::int64_t count, const ColumnOf& column_of) {
  Vec<T> rows[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) rows[i] = Vec<T>::load(a.first + i * a.stride + at, count);
#pragma GCC unroll 4
  for (int j = 0; j < kCols; ++j) {
    const Vec<T> column = column_of(j);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) sums[i][j] = fma(rows[i], column, sums[i][j]);
  }
}

// Also fetches the two columns from `ahead` on, unless that is null. If kAdjacent, the columns lie
// end to end, and it fetches four.
template <int kRows, bool kAdjacent = false, typename T, typename B>
TESSERA_INLINE void compute_tile(Arrays<T> a, Arrays<B> b, const B* ahead, std::int64_t depth,
                                 const Epilogue<T>& epilogue, std::int64_t row, std::int64_t col) {
  using V = Vec<T>;
  V sums[kRows][kCols];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kCols; ++i) sums[i / kCols][i % kCols] = 0;
  const auto step = [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
    add_terms(sums, a, at, count, [&](int j) __attribute__((always_inline)) {
      return math::load_as<T>(b.first + j * b.stride + at, count);
    });
  };
  std::int64_t at = 0;
  const auto fetch_adjacent = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int i = 0; kAdjacent && i < kCols * V::kLanes; i += kCacheLineBytes / sizeof(B)) {
      __builtin_prefetch(ahead + kCols * at + i, 0, 2);
    }
  };
  if (!kAdjacent && kRows > 1 && ahead != nullptr) {
    for (; at + V::kLanes <= depth; at += V::kLanes) {
      __builtin_prefetch(ahead + at, 0, 2);
      __builtin_prefetch(ahead + b.stride + at, 0, 2);
      step(at, V::kLanes);
    }
  } else if constexpr (kMayReadLines<kRows, T, B>) {
    if (suits_lines(b, depth)) {
      fetch_adjacent();
      step(0, V::kLanes);
      const auto reader = [&](int j) __attribute__((always_inline)) {
        return LineReader<T>(b.first + j * b.stride + V::kLanes);
      };
      LineReader<T> readers[kCols] = {reader(0), reader(1), reader(2), reader(3)};
      for (at = V::kLanes; at + 2 * V::kLanes <= depth; at += V::kLanes) {
        fetch_adjacent();
        add_terms(sums, a, at, V::kLanes,
                  [&](int j) __attribute__((always_inline)) { return readers[j].next(); });
      }
    }
  }
  for (; at + V::kLanes <= depth; at += V::kLanes) {
    fetch_adjacent();
    step(at, V::kLanes);
  }
  if (at < depth) step(at, depth - at);

#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) finish_row(sums[i], epilogue, row + i, col);
}

template <int kRows, bool kAdjacent = false, typename T, typename B>
[[gnu::noinline]] void multiply_tile(Arrays<T> a, Arrays<B> b, const B* ahead, std::int64_t depth,
                                     const Epilogue<T>& epilogue, std::int64_t row,
                                     std::int64_t col) {
  compute_tile<kRows, kAdjacent>(a, b, ahead, depth, epilogue, row, col);
}

// Multiplies one row by columns that lie end to end, and end in part of a vector. Whole vectors are
// read there, since a masked load takes ten cycles on some processors. Returns how many columns
// that was.
template <typename T>
TESSERA_INLINE std::int64_t multiply_ragged_columns(const T* a, const T* b, std::int64_t cols,
                                                    std::int64_t depth,
                                                    const Epilogue<T>& epilogue) {
  using V = Vec<T>;
  const std::int64_t whole = depth / V::kLanes * V::kLanes;
  const V last_of_a = V::load(a + whole, depth - whole);
  const auto is_own = V::first(depth - whole);
  const std::int64_t readable = cols - pieces_of(V::kLanes, depth);
  std::int64_t col = 0;
  for (; col + kCols <= readable; col += kCols, b += kCols * depth) {
    V sums[kCols] = {0, 0, 0, 0};
    for (std::int64_t at = 0; at < whole; at += V::kLanes) {
#pragma GCC unroll 4
      for (int j = 0; j < kCols; ++j)
        sums[j] = fma(V::load(a + at), V::load(b + j * depth + at), sums[j]);
    }
#pragma GCC unroll 4
    for (int j = 0; j < kCols; ++j) {
      sums[j] = fma(last_of_a, select(is_own, V::load(b + j * depth + whole), 0), sums[j]);
    }
    finish_row(sums, epilogue, 0, col);
  }
  return col;
}

// Multiplies one row by columns that are too short to repay a call for each tile. Returns how many
// columns that was. The epilogue is a copy, which no store to `c` can change.
template <typename T, typename B>
[[gnu::noinline]] std::int64_t multiply_short_columns(Arrays<T> a, Arrays<B> b, std::int64_t cols,
                                                      std::int64_t depth,
                                                      const Epilogue<T> epilogue) {
  std::int64_t col = 0;
  if constexpr (!math::kHasMaskedMoves && std::is_floating_point_v<T> && std::is_same_v<T, B>) {
    if (b.stride == depth && depth % Vec<T>::kLanes != 0) {
      col = multiply_ragged_columns(a.first, b.first, cols, depth, epilogue);
      b.first += col * depth;
    }
  }
  for (; col + kCols <= cols; col += kCols, b.first += kCols * b.stride) {
    compute_tile<1>(a, b, static_cast<const B*>(nullptr), depth, epilogue, 0, col);
  }
  return col;
}

// Multiplies one row by columns that lie end to end. It finishes each before the next, so the
// hardware sees a single stream, and no bit changes. Returns how many columns that was.
template <typename T, typename B>
[[gnu::noinline]] std::int64_t multiply_columns_in_turn(const T* a, const B* b, std::int64_t cols,
                                                        std::int64_t depth,
                                                        const Epilogue<T> epilogue) {
  using V = Vec<T>;
  std::int64_t col = 0;
  for (; col + kCols <= cols; col += kCols) {
    V sums[kCols];
#pragma GCC unroll 4
    for (V& sum : sums) {
      const auto step = [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
        sum = fma(V::load(a + at, count), math::load_as<T>(b + at, count), sum);
      };
      sum = 0;
      std::int64_t at = 0;
#pragma GCC unroll 8
      for (; at + V::kLanes <= depth; at += V::kLanes) step(at, V::kLanes);
      if (at < depth) step(at, depth - at);
      b += depth;
    }
    finish_row(sums, epilogue, 0, col);
  }
  return col;
}

// One element. Four partial sums take turns, so that none waits for its last result.
template <typename T, typename B>
void multiply_element(const T* a, const B* b, std::int64_t depth, const Epilogue<T>& epilogue,
                      std::int64_t row, std::int64_t col) {
  using V = Vec<T>;
  V sums[4] = {0, 0, 0, 0};
  std::int64_t at = 0;
  while (at + 4 * V::kLanes <= depth) {
#pragma GCC unroll 4
    for (V& sum : sums) {
      sum = fma(V::load(a + at), math::load_as<T>(b + at), sum);
      at += V::kLanes;
    }
  }
  V total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; at < depth; at += V::kLanes) {
    const std::int64_t count = at_most(depth - at, V::kLanes);
    total = fma(V::load(a + at, count), math::load_as<T>(b + at, count), total);
  }
  finish(Vec<T, 16 / sizeof(T)>(reduce_sum(total)), 1, epilogue, row, col);
}

// The first `count` rows of `matrix` as arrays: in place, or copied to `buffer` if `pack`.
template <typename T>
TESSERA_INLINE Arrays<T> as_arrays(const StridedMatrix& matrix, std::int64_t first,
                                   std::int64_t count, std::int64_t depth, bool pack,
                                   void* buffer) {
  if (!pack) return {Typed<T>(matrix).at(first, 0), matrix.row_stride};
  copy_matrix(row_major(buffer, dtype_of<T>(), depth), matrix.from(first, 0), count, depth);
  return {static_cast<const T*>(buffer), depth};
}

// Multiplies all `m` rows by up to four columns, which then are not needed again. Only the first
// tile would wait for memory, and leave it idle during the others. So if `looks_ahead`, the last
// two fetch the next four columns.
template <typename T, typename B>
TESSERA_INLINE void multiply_columns(Arrays<T> a, std::int64_t m, Arrays<B> b, std::int64_t col,
                                     std::int64_t cols, std::int64_t depth,
                                     const Epilogue<T>& epilogue, bool looks_ahead) {
  if (cols == kCols) {
    for (std::int64_t row = 0, rows = 0; row < m; row += rows) {
      rows = next_piece(m - row, kMaxRows<T>);
      const std::int64_t later = pieces_of(m - row - rows, kMaxRows<T>);
      const B* const ahead =
          looks_ahead && later < 2 ? b.first + (2 * kCols - 2 - 2 * later) * b.stride : nullptr;
      with_constant<kMaxRows<T>>(rows, [&]<int kRows>() __attribute__((always_inline)) {
        const Arrays<T> part = {a.first + row * a.stride, a.stride};
        multiply_tile<kRows>(part, b, ahead, depth, epilogue, row, col);
      });
    }
    return;
  }
  for (std::int64_t row = 0; row < m; ++row) {
    for (std::int64_t j = 0; j < cols; ++j) {
      multiply_element(a.first + row * a.stride, b.first + j * b.stride, depth, epilogue, row,
                       col + j);
    }
  }
}

// Multiplies one tile of rows by columns that lie end to end, while there are four more to fetch.
// Returns how many columns that was.
template <typename T, typename B>
[[gnu::noinline]] std::int64_t multiply_adjacent_columns(Arrays<T> a, std::int64_t m, const B* b,
                                                         std::int64_t cols, std::int64_t depth,
                                                         const Epilogue<T>& epilogue) {
  // A sum that takes less than a cache line at a time would wait for its own results.
  if constexpr (Vec<T>::kLanes * sizeof(B) == kCacheLineBytes) {
    const bool reads_lines = kMayReadLines<1, T, B> && suits_lines(Arrays<B>{b, depth}, depth);
    if (m == 1 && !reads_lines) return multiply_columns_in_turn(a.first, b, cols, depth, epilogue);
  }
  std::int64_t col = 0;
  with_constant<kMaxRows<T>>(m, [&]<int kRows>() __attribute__((always_inline)) {
    for (; col + 2 * kCols <= cols; col += kCols, b += kCols * depth) {
      multiply_tile<kRows, true>(a, Arrays<B>{b, depth}, b + kCols * depth, depth, epilogue, 0,
                                 col);
    }
  });
  return col;
}

// B is the type that `b` is read as: T, unless it is a 16-bit float that is not packed.
template <typename T, typename B>
void multiply(const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  const std::int64_t max_depth = at_most(product.k, plan.depth);
  const std::int64_t b_elements = plan.pack_b ? at_most(product.n, kCols) * max_depth : 0;
  const PackBuffer<T> buffer(b_elements + (plan.pack_a ? product.m * max_depth : 0));
  const std::int64_t column_bytes = product.k * std::int64_t{sizeof(B)};
  const bool looks_ahead = plan.streams_b && product.m > kMaxRows<T>;
  // Such short columns are a single block.
  const bool shares_pages = plan.streams_b && !looks_ahead && product.b.col_stride == product.k &&
                            column_bytes >= kLeastSharingBytes && column_bytes <= kMostSharingBytes;
  const bool is_short = product.m == 1 && !plan.pack_b && column_bytes <= kMostSharingBytes;

  // One tile of rows stays in cache whole, so the columns can be read from end to end.
  const bool by_columns = product.m <= kMaxRows<T> && !plan.pack_a && product.k > plan.depth;
  const std::int64_t width = by_columns ? kCols : product.n;

  Epilogue<T> first(product);
  for (std::int64_t i = 0; i < repeat.size; ++i, first.step(repeat)) {
    const auto multiply_block = [&](std::int64_t done, std::int64_t begin, std::int64_t end) {
      const std::int64_t depth = at_most(product.k - done, plan.depth);
      const Epilogue<T> epilogue = done == 0 ? first : first.accumulating();
      const Arrays<T> a = as_arrays<T>(product.a.moved(i * repeat.a).from(0, done), 0, product.m,
                                       depth, plan.pack_a, buffer.data() + b_elements);
      const StridedMatrix columns = product.b.moved(i * repeat.b).from(done, 0).transposed();
      if (shares_pages) {
        begin =
            multiply_adjacent_columns(a, product.m, Typed<B>(columns).data, end, depth, epilogue);
      } else if (is_short) {
        const Arrays<B> b = {Typed<B>(columns).data, columns.row_stride};
        begin = multiply_short_columns(a, b, end, depth, epilogue);
      }
      for (std::int64_t col = begin; col < end; col += kCols) {
        const std::int64_t cols = at_most(end - col, kCols);
        const Arrays<B> b = as_arrays<B>(columns, col, cols, depth, plan.pack_b, buffer.data());
        multiply_columns(a, product.m, b, col, cols, depth, epilogue,
                         looks_ahead && col + 2 * kCols <= end);
      }
    };
    for (std::int64_t col = 0; col < product.n; col += width) {
      for (std::int64_t done = 0; done < product.k; done += plan.depth) {
        multiply_block(done, col, at_most(col + width, product.n));
      }
    }
  }
}

}  // namespace

template <typename Isa>
void multiply_dot_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  visit_compute_dtype(plan.dtype, [&]<typename T>(T) {
    visit_source<T>(plan.pack_b ? plan.dtype : product.b.dtype,
                    [&]<typename B>(B) { multiply<T, B>(product, plan, repeat); });
  });
}

template void multiply_dot_cpu(ThisIsa, const Gemm&, const Plan&, const BatchAxis&);

}  // namespace tessera::internal::matrix_product
