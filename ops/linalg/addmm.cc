#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/addmm.gen.h"
#include "tessera/ops/linalg/product.h"

namespace tessera::internal {
namespace {

void check_factor(Scalar factor, std::string_view name, DType dtype) {
  const DType held = is_floating_point(dtype) ? compute_dtype(dtype) : dtype;
  check(factor.fits(held), name, " must fit in ", held, ", got ", factor);
}

// Returns the shape of the result.
DimVector check_arguments(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                          Scalar alpha) {
  check_product(mat1, "mat1", mat2, "mat2", 2);
  check_product_dtypes(mat1, "mat1", input, "input");
  DimVector sizes = {mat1.size(0), mat2.size(1)};
  check(broadcasts_to(input.sizes(), sizes), "input must broadcast to ", sizes,
        " (the shape of the product), got shape ", input.sizes());
  check_factor(beta, "beta", input.dtype());
  check_factor(alpha, "alpha", input.dtype());
  return sizes;
}

}  // namespace

Tensor addmm_kernel(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                    Scalar alpha) {
  Tensor result = allocate(check_arguments(input, mat1, mat2, beta, alpha), mat1.options());
  const Matrices addend(input);
  multiply_into(Matrices(result), Matrices(mat1), Matrices(mat2), &addend, alpha, beta);
  return result;
}

void addmm_inplace_kernel(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                          Scalar alpha) {
  const DimVector sizes = check_arguments(input, mat1, mat2, beta, alpha);
  check(input.sizes() == sizes, "input must have shape ", sizes, " (that of the product), got ",
        input.sizes());
  const Tensor a = may_overlap(input, mat1) ? dense_copy(mat1, mat1.dtype()) : mat1;
  const Tensor b = may_overlap(input, mat2) ? dense_copy(mat2, mat2.dtype()) : mat2;
  const Matrices c(input);
  multiply_into(c, Matrices(a), Matrices(b), &c, alpha, beta);
}

}  // namespace tessera::internal
