#include <cstdint>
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

// The two matrices of a product, or batches of them.
struct Factors {
  const Tensor& a;
  std::string_view a_name;
  const Tensor& b;
  std::string_view b_name;
  std::int64_t rank;
};

// Returns the shape of the result.
DimVector check_arguments(const Tensor& input, const Factors& factors, Scalar beta, Scalar alpha) {
  const auto& [a, a_name, b, b_name, rank] = factors;
  check_product(a, a_name, b, b_name, rank);
  check_product_dtypes(a, a_name, input, "input");
  DimVector sizes = to_dims(a.sizes());
  sizes.back() = b.size(-1);
  check(broadcasts_to(input.sizes(), sizes), "input must broadcast to ", sizes,
        " (the shape of the product), got shape ", input.sizes());
  check_factor(beta, "beta", input.dtype());
  check_factor(alpha, "alpha", input.dtype());
  return sizes;
}

Tensor add_product(const Tensor& input, const Factors& factors, Scalar beta, Scalar alpha) {
  Tensor result = allocate(check_arguments(input, factors, beta, alpha), factors.a.options());
  const Matrices addend(input);
  multiply_into(Matrices(result), Matrices(factors.a), Matrices(factors.b), &addend, alpha, beta);
  return result;
}

void add_product_in_place(const Tensor& input, const Factors& factors, Scalar beta, Scalar alpha) {
  const DimVector sizes = check_arguments(input, factors, beta, alpha);
  check(input.sizes() == sizes, "input must have shape ", sizes, " (that of the product), got ",
        input.sizes());
  const auto apart = [&](const Tensor& x) {
    return may_overlap(input, x) ? dense_copy(x, x.dtype()) : x;
  };
  const Matrices c(input);
  multiply_into(c, Matrices(apart(factors.a)), Matrices(apart(factors.b)), &c, alpha, beta);
}

}  // namespace

Tensor addmm_kernel(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                    Scalar alpha) {
  return add_product(input, {mat1, "mat1", mat2, "mat2", 2}, beta, alpha);
}

void addmm_inplace_kernel(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                          Scalar alpha) {
  add_product_in_place(input, {mat1, "mat1", mat2, "mat2", 2}, beta, alpha);
}

Tensor baddbmm_kernel(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
                      Scalar alpha) {
  return add_product(input, {batch1, "batch1", batch2, "batch2", 3}, beta, alpha);
}

void baddbmm_inplace_kernel(const Tensor& input, const Tensor& batch1, const Tensor& batch2,
                            Scalar beta, Scalar alpha) {
  add_product_in_place(input, {batch1, "batch1", batch2, "batch2", 3}, beta, alpha);
}

}  // namespace tessera::internal
