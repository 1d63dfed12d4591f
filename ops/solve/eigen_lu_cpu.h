// Eigen's blocked LU factorisation of one matrix, on the calling thread. T is float or double.

#pragma once

#include <cstdint>

namespace tessera::internal::lu {

// Replaces the column-major `a` with L, whose diagonal of ones is left out, and U. Row i of `a` is
// row `places[i]` of their product. Returns whether that permutation is odd.
template <typename Isa, typename T>
bool factor_cpu(Isa, T* a, std::int64_t n, std::int32_t* places);

// Columns of a row-major matrix with n rows.
template <typename T>
struct Columns {
  T* data;
  std::int64_t count;
  std::int64_t row_stride;
  std::int64_t leading_zeros;  // the rows at the top that are known to hold zeros
};

// Replaces `x` with the inverse of L U times `x`. Returns whether that is finite.
template <typename Isa, typename T>
bool substitute_cpu(Isa, const T* factors, std::int64_t n, const Columns<T>& x);

}  // namespace tessera::internal::lu
