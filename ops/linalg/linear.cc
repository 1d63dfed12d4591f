#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/linear.gen.h"
#include "tessera/ops/linalg/product.h"

namespace tessera::internal {

Tensor linear_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  check(input.dim() > 0, "input must have at least 1 dimension, got shape []");
  check((weight.dim() == 1 || weight.dim() == 2) && weight.size(-1) == input.size(-1),
        "weight must have shape [out_features, in_features] or [in_features] with in_features = ",
        input.size(-1), " (the last size of input), got ", weight.sizes());
  check_product_dtypes(input, "input", weight, "weight");
  const MatrixDims dims = {.rows = input.dim() > 1, .cols = weight.dim() > 1};
  DimVector sizes = to_dims(input.sizes().first(input.dim() - 1));
  if (dims.cols) sizes.push_back(weight.size(0));
  if (bias.defined()) {
    check_product_dtypes(input, "input", bias, "bias");
    // As in PyTorch, a 1-D input is a batch of one as far as the bias is concerned.
    const bool extra_row = !dims.rows && bias.dim() == 2 && bias.size(0) == 1;
    check(broadcasts_to(bias.sizes().drop_first(extra_row ? 1 : 0), sizes),
          "bias must broadcast to ", sizes, " (the shape of the result), got shape ", bias.sizes());
  }

  Tensor result = allocate(sizes, input.options());
  const Matrices addend(bias.defined() ? bias : result, dims);
  multiply_into(Matrices(result, dims), Matrices::left(input), Matrices::left(weight).transposed(),
                bias.defined() ? &addend : nullptr);
  return result;
}

}  // namespace tessera::internal
