#include "tessera/core/internal/isa.h"
#include "tessera/ops/linalg/affine_map.h"
#include "tessera/ops/linalg/linear_relu.gen.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/relu.h"

namespace tessera::internal {

// Generated with `relu`.
template <typename Isa>
RowKernel relu_row_kernel(Isa, DType compute);

Tensor linear_relu_composite(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  if (!may_activate_in_product(input, weight, bias)) return relu_(linear(input, weight, bias));
  const ProductActivation activation = {
      .kernel = with_isa([&](auto isa) { return relu_row_kernel(isa, input.dtype()); })};
  const AffineImage image = affine_map(input, weight, bias, &activation);
  return image.is_activated ? image.values : relu_(image.values);
}

}  // namespace tessera::internal
