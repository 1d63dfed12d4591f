#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/linalg/affine_map.h"
#include "tessera/ops/linalg/linear_gelu.gen.h"
#include "tessera/ops/linear.h"

namespace tessera::internal {

// Generated with `gelu`.
template <typename Isa>
RowKernel gelu_row_kernel(Isa, DType compute);

Tensor linear_gelu_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                             GeluMode approximate) {
  const GeluOptions options = {.approximate = approximate};
  if (!may_activate_in_product(input, weight, bias)) {
    const Tensor sums = linear(input, weight, bias);
    // Only the backward pass needs them again.
    return sums.requires_grad() ? gelu(sums, options) : gelu_(sums, options);
  }
  const ProductActivation activation = {
      .kernel = with_isa([&](auto isa) { return gelu_row_kernel(isa, input.dtype()); }),
      .choice = static_cast<std::int64_t>(approximate)};
  const AffineImage image = affine_map(input, weight, bias, &activation);
  return image.is_activated ? image.values : gelu_(image.values, options);
}

}  // namespace tessera::internal
