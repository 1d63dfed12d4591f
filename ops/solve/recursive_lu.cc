#include "tessera/ops/solve/recursive_lu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/solve/substitution_cpu.h"

namespace tessera::internal::lu {
namespace {

// Columns are eliminated without products while they have no more bytes than this, or are so few.
constexpr std::int64_t kEliminatedBytes = 24 << 10;
constexpr std::int64_t kFewestColumns = 32;

// The largest triangles that are solved without products. A few columns leave the vectors of that
// kernel empty, but not those of a product.
constexpr std::int64_t kLargestTriangle = 128;
constexpr std::int64_t kLargestThinTriangle = 32;
constexpr std::int64_t kThinColumns = 4;

// Enough to repay a pass over the factors, and whole tiles of a product.
constexpr std::int64_t kColumnsPerStep = 64;

struct Range {
  std::int64_t size() const { return end - begin; }
  Range first_half() const {
    return {begin, begin + ceil_div(size(), 2 * kColumnUnit) * kColumnUnit};
  }
  Range second_half() const { return {first_half().end, end}; }

  std::int64_t begin;
  std::int64_t end;
};

template <typename T>
bool is_small_triangle(Range rows, const Columns<T>& x) {
  return rows.size() <= (x.count <= kThinColumns ? kLargestThinTriangle : kLargestTriangle);
}

// x[rows] -= lu[rows, terms] @ x[terms]
template <typename T>
void subtract_product(const Square<T>& lu, Range rows, Range terms, const Columns<T>& x) {
  const StridedMatrix all = row_major(x.data, dtype_of<T>(), x.row_stride);
  gemm({.m = rows.size(),
        .n = x.count,
        .k = terms.size(),
        .a = row_major(lu.data, dtype_of<T>(), lu.pitch).from(rows.begin, terms.begin),
        .b = all.from(terms.begin, 0),
        .c = all.from(rows.begin, 0),
        .addend = all.from(rows.begin, 0),
        .alpha = -1});
}

template <typename T>
void factor_columns(const Square<T>& a, Range columns, std::int32_t* exchanges) {
  const std::int64_t bytes = (a.n - columns.begin) * columns.size() * std::int64_t{sizeof(T)};
  if (columns.size() <= kFewestColumns || bytes <= kEliminatedBytes) {
    return with_isa(
        [&](auto isa) { eliminate_cpu(isa, a, columns.begin, columns.end, exchanges); });
  }
  const Range left = columns.first_half();
  const Range right = columns.second_half();
  factor_columns(a, left, exchanges);
  parallel_for(right.size(), column_grain(left.size()), [&](std::int64_t begin, std::int64_t end) {
    solve_lower(a, left.begin, left.end, {a.data + right.begin + begin, end - begin, a.pitch});
  });
  subtract_product(a, {left.end, a.n}, left, {a.data + right.begin, right.size(), a.pitch});
  factor_columns(a, right, exchanges);
}

}  // namespace

std::int64_t column_grain(std::int64_t rows) {
  return grain_for(rows * kColumnsPerStep) * kColumnsPerStep;
}

template <typename T>
void factor(const Square<T>& a, std::int32_t* exchanges) {
  factor_columns(a, {0, a.n}, exchanges);
}

template <typename T>
void solve_lower(const Square<T>& lu, std::int64_t begin, std::int64_t end, const Columns<T>& x) {
  const Range rows = {begin, end};
  if (is_small_triangle(rows, x)) {
    const Triangle<T> system = {.factors = lu.data + begin * (lu.pitch + 1),
                                .row_stride = lu.pitch,
                                .col_stride = 1,
                                .size = rows.size(),
                                .has_unit_diagonal = true,
                                .x = x.data + begin * x.row_stride,
                                .x_stride = x.row_stride};
    return with_isa([&](auto isa) { substitute_cpu(isa, system, x.count); });
  }
  const Range top = rows.first_half();
  solve_lower(lu, begin, top.end, x);
  subtract_product(lu, rows.second_half(), top, x);
  solve_lower(lu, top.end, end, x);
}

template <typename T>
void solve_upper(const Square<T>& lu, std::int64_t begin, std::int64_t end, const Columns<T>& x) {
  const Range rows = {begin, end};
  if (is_small_triangle(rows, x)) {
    const Triangle<T> system = {.factors = lu.data + (end - 1) * (lu.pitch + 1),
                                .row_stride = -lu.pitch,
                                .col_stride = -1,
                                .size = rows.size(),
                                .has_unit_diagonal = false,
                                .x = x.data + (end - 1) * x.row_stride,
                                .x_stride = -x.row_stride};
    return with_isa([&](auto isa) { substitute_cpu(isa, system, x.count); });
  }
  const Range bottom = rows.second_half();
  solve_upper(lu, bottom.begin, end, x);
  subtract_product(lu, rows.first_half(), bottom, x);
  solve_upper(lu, begin, bottom.begin, x);
}

template void factor(const Square<float>&, std::int32_t*);
template void factor(const Square<double>&, std::int32_t*);
template void solve_lower(const Square<float>&, std::int64_t, std::int64_t, const Columns<float>&);
template void solve_lower(const Square<double>&, std::int64_t, std::int64_t,
                          const Columns<double>&);
template void solve_upper(const Square<float>&, std::int64_t, std::int64_t, const Columns<float>&);
template void solve_upper(const Square<double>&, std::int64_t, std::int64_t,
                          const Columns<double>&);

}  // namespace tessera::internal::lu
