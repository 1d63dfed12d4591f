#include "tessera/ops/linalg/affine_map.h"

#include <utility>

#include "tessera/autograd/internal/recording.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/product.h"

namespace tessera::internal {

AffineImage affine_map(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const ProductActivation* activation) {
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
  const Matrices c(result, dims);
  const Matrices a = Matrices::left(input);
  const Matrices b = Matrices::left(weight).transposed();
  const Matrices biases(bias.defined() ? bias : result, dims);
  const Matrices* const addend = bias.defined() ? &biases : nullptr;
  bool is_activated = false;
  if (activation != nullptr) {
    is_activated = multiply_and_activate(c, a, b, addend, *activation);
  } else {
    multiply_into(c, a, b, addend);
  }
  return {.values = std::move(result), .is_activated = is_activated};
}

bool may_activate_in_product(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  return input.is_floating_point() && !is_16bit_float(input.dtype()) && !input.is_cuda() &&
         !weight.is_cuda() && !(bias.defined() && bias.is_cuda()) && observer == nullptr &&
         !records(input, weight, bias);
}

}  // namespace tessera::internal
