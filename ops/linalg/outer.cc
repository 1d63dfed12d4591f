// A kernel rather than a composite for the sake of its gradients, which as products with a vector
// need no temporary of the size of the result.

#include "tessera/core/internal/check.h"
#include "tessera/ops/linalg/outer.gen.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {

Tensor outer_kernel(const Tensor& input, const Tensor& vec2) {
  check(input.dim() == 1, "input must have 1 dimension, got shape ", input.sizes());
  check(vec2.dim() == 1, "vec2 must have 1 dimension, got shape ", vec2.sizes());
  return vec2 * unsqueeze(input, 1);  // a second factor that repeats stays in a register
}

}  // namespace tessera::internal
