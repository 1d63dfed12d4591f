// A matrix in somebody else's memory. Kernels of every instruction set may use this.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// Strides count elements, and may be zero where the matrix is only read.
struct StridedMatrix {
  [[gnu::always_inline]] StridedMatrix moved(std::int64_t elements) const {
    StridedMatrix result = *this;
    result.data = static_cast<std::byte*>(data) + elements * size_of(dtype);
    return result;
  }

  // The part that starts at this row and column.
  [[gnu::always_inline]] StridedMatrix from(std::int64_t row, std::int64_t col) const {
    return moved(row * row_stride + col * col_stride);
  }

  [[gnu::always_inline]] StridedMatrix transposed() const {
    return {.data = data, .dtype = dtype, .row_stride = col_stride, .col_stride = row_stride};
  }

  // Whether its rows are plain arrays of `element`.
  [[gnu::always_inline]] bool has_rows_of(DType element) const {
    return dtype == element && col_stride == 1;
  }

  void* data = nullptr;
  DType dtype = DType::kFloat32;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;
};

[[gnu::always_inline]] inline StridedMatrix row_major(void* data, DType dtype,
                                                      std::int64_t row_stride) {
  return {.data = data, .dtype = dtype, .row_stride = row_stride, .col_stride = 1};
}

// Copies and converts `rows` by `cols` elements, on the calling thread.
void copy_matrix(const StridedMatrix& to, const StridedMatrix& from, std::int64_t rows,
                 std::int64_t cols);

}  // namespace tessera::internal
