// LU factorisation and triangular solutions of any size. A large problem is cut in halves, which a
// matrix product joins, so most of the arithmetic is the engine's. T is float or double.

#pragma once

#include <cstdint>

#include "tessera/ops/solve/row_lu_cpu.h"

namespace tessera::internal::lu {

// Replaces `a` with L, whose diagonal of ones is left out, and U. Their product is `a` after each
// row k in turn has changed places with row `exchanges[k]`.
template <typename T>
void factor(const Square<T>& a, std::int32_t* exchanges);

// Some columns of a row-major matrix.
template <typename T>
struct Columns {
  T* data;
  std::int64_t count;
  std::int64_t row_stride;
};

// These replace the rows [begin, end) of `x` with their solution under that part of L, or of U.
template <typename T>
void solve_lower(const Square<T>& lu, std::int64_t begin, std::int64_t end, const Columns<T>& x);
template <typename T>
void solve_upper(const Square<T>& lu, std::int64_t begin, std::int64_t end, const Columns<T>& x);

// The columns that a thread takes at a time, in a system of so many rows.
std::int64_t column_grain(std::int64_t rows);

}  // namespace tessera::internal::lu
