// A batch of matrices, in the form that the factorisations take.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::lu {

// Throws unless `a` is a batch of square float32 or float64 matrices.
void check_square(const Tensor& a);

// All but the last two sizes.
inline IntList batch_of(const Tensor& matrices) {
  return matrices.sizes().first(matrices.dim() - 2);
}

// `tensor` with the given sizes, to which it broadcasts.
Tensor broadcast_alias(const Tensor& tensor, IntList sizes);

// Matrices without gaps, at equal distances.
class Stack {
 public:
  enum class Rows : std::uint8_t { kContiguous, kOrTransposed };

  Stack() = default;

  // `matrices`, broadcast to `batch`. They are copied only if their strides make that necessary.
  Stack(const Tensor& matrices, IntList batch, Rows rows);

  bool is_transposed() const { return is_transposed_; }

  StridedMatrix operator[](std::int64_t i) const { return first_.moved(i * stride_); }

  // A matrix whose rows are the memory of the matrices from number `i` on.
  StridedMatrix flattened(std::int64_t i) const {
    return row_major((*this)[i].data, first_.dtype, stride_);
  }

 private:
  Tensor memory_;
  StridedMatrix first_;
  std::int64_t stride_ = 0;
  bool is_transposed_ = false;
};

}  // namespace tessera::internal::lu
