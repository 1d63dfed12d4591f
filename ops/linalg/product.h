// Products of tensors: the step from sizes and strides to gemm.h, and the checks that all share.

#pragma once

#include <cstdint>
#include <string_view>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/linalg/gemm/activation.h"

namespace tessera::internal {

// Which dimensions of a matrix a tensor ends in. One that is missing has size 1.
struct MatrixDims {
  bool rows = true;
  bool cols = true;
};

// A tensor as a batch of matrices. It refers to the tensor's sizes and strides.
struct Matrices {
  explicit Matrices(const Tensor& tensor, MatrixDims dims = {});

  // As matmul reads its first and its second argument, where a 1-D tensor is a row or a column.
  static Matrices left(const Tensor& tensor) {
    return Matrices(tensor, {.rows = tensor.dim() > 1});
  }
  static Matrices right(const Tensor& tensor) {
    return Matrices(tensor, {.cols = tensor.dim() > 1});
  }

  Matrices transposed() const;

  StridedMatrix first;  // with a stride of zero along a dimension of size 1
  Device device;
  std::int64_t rows = 1;
  std::int64_t cols = 1;
  IntList batch_sizes;
  IntList batch_strides;
};

// c = beta * addend + alpha * a @ b. The batches broadcast together, and the products are summed
// wherever `c` is broadcast. `addend` may be null, or `c` itself; otherwise it broadcasts to `c`.
void multiply_into(const Matrices& c, const Matrices& a, const Matrices& b,
                   const Matrices* addend = nullptr, Scalar alpha = 1, Scalar beta = 1);

// The same on the CPU, with factors of 1. Returns whether it also applied `activation` to `c`.
[[nodiscard]] bool multiply_and_activate(const Matrices& c, const Matrices& a, const Matrices& b,
                                         const Matrices* addend,
                                         const ProductActivation& activation);

// Throws unless the two have one dtype, which is not bool.
void check_product_dtypes(const Tensor& a, std::string_view a_name, const Tensor& b,
                          std::string_view b_name);

// Throws unless both have `rank` dimensions and the same batch, and `a @ b` is defined.
void check_product(const Tensor& a, std::string_view a_name, const Tensor& b,
                   std::string_view b_name, std::int64_t rank);

}  // namespace tessera::internal
