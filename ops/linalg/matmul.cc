#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/matmul.gen.h"
#include "tessera/ops/linalg/product.h"

namespace tessera::internal {
namespace {

Tensor multiply(const Tensor& input, const Tensor& other, IntList sizes) {
  Tensor result = allocate(sizes, input.options());
  multiply_into(Matrices(result, {.rows = input.dim() > 1, .cols = other.dim() > 1}),
                Matrices::left(input), Matrices::right(other));
  return result;
}

}  // namespace

Tensor matmul_kernel(const Tensor& input, const Tensor& other) {
  check(input.dim() > 0, "input must have at least 1 dimension, got shape []");
  check(other.dim() > 0, "other must have at least 1 dimension, got shape []");
  const Matrices a = Matrices::left(input);
  const Matrices b = Matrices::right(other);
  check(b.rows == a.cols, "other must have ", a.cols, " rows (the columns of input, of shape ",
        input.sizes(), "), got shape ", other.sizes());
  DimVector sizes = to_dims(a.batch_sizes);
  check(broadcast_into(sizes, b.batch_sizes), "other must have a batch that broadcasts with ",
        a.batch_sizes, " (that of input), got shape ", other.sizes());
  check_product_dtypes(input, "input", other, "other");
  if (input.dim() > 1) sizes.push_back(a.rows);
  if (other.dim() > 1) sizes.push_back(b.cols);
  return multiply(input, other, sizes);
}

Tensor mm_kernel(const Tensor& input, const Tensor& mat2) {
  check_product(input, "input", mat2, "mat2", 2);
  return multiply(input, mat2, {input.size(0), mat2.size(1)});
}

Tensor mv_kernel(const Tensor& input, const Tensor& vec) {
  check(input.dim() == 2, "input must have 2 dimensions, got shape ", input.sizes());
  check(vec.sizes() == input.sizes().last(1), "vec must have shape ", input.sizes().last(1),
        " (the columns of input, of shape ", input.sizes(), "), got ", vec.sizes());
  check_product_dtypes(input, "input", vec, "vec");
  return multiply(input, vec, {input.size(0)});
}

Tensor dot_kernel(const Tensor& input, const Tensor& tensor) {
  check(input.dim() == 1, "input must have 1 dimension, got shape ", input.sizes());
  check(tensor.sizes() == input.sizes(), "tensor must have the shape of input, ", input.sizes(),
        ", got ", tensor.sizes());
  check_product_dtypes(input, "input", tensor, "tensor");
  return multiply(input, tensor, {});
}

Tensor bmm_kernel(const Tensor& input, const Tensor& mat2) {
  check_product(input, "input", mat2, "mat2", 3);
  return multiply(input, mat2, {input.size(0), input.size(1), mat2.size(2)});
}

}  // namespace tessera::internal
