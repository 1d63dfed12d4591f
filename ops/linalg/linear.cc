#include "tessera/ops/linalg/affine_map.h"
#include "tessera/ops/linalg/linear.gen.h"

namespace tessera::internal {

Tensor linear_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  return affine_map(input, weight, bias).values;
}

}  // namespace tessera::internal
