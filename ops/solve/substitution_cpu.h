// Solving a triangular system that fits the nearest caches, with vectors along the rows of the
// right-hand sides. T is float or double.

#pragma once

#include <cstdint>

namespace tessera::internal::lu {

// A lower triangular system. An upper one is such a system read from its end, with negative
// strides.
template <typename T>
struct Triangle {
  [[gnu::always_inline]] const T* at(std::int64_t row, std::int64_t col) const {
    return factors + row * row_stride + col * col_stride;
  }

  const T* factors;
  std::int64_t row_stride;
  std::int64_t col_stride;
  std::int64_t size;
  bool has_unit_diagonal;
  T* x;  // the right-hand sides, which the solution replaces
  std::int64_t x_stride;
};

template <typename Isa, typename T>
void substitute_cpu(Isa, const Triangle<T>& system, std::int64_t columns);

template <typename Isa, typename T>
bool all_finite_cpu(Isa, const T* x, std::int64_t rows, std::int64_t stride, std::int64_t columns);

}  // namespace tessera::internal::lu
