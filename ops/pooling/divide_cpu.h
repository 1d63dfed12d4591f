// Turning the sums of windows into their averages.

#pragma once

#include <cstdint>

namespace tessera::internal::pooling {

// Element i of row r is divided by `row_factors[r] * column_factors[i]`. Strides count elements.
template <typename T>
struct DivideArgs {
  const T* from;
  T* to;  // may be `from`
  std::int64_t rows;
  std::int64_t length;
  std::int64_t from_row;
  std::int64_t to_row;
  const T* row_factors;
  const T* column_factors;  // null for ones
};

// T is float, double or int64, whose quotients are truncated. Returns whether `from` is finite.
template <typename Isa, typename T>
bool divide_cpu(Isa, const DivideArgs<T>& args);

}  // namespace tessera::internal::pooling
