#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/index_put.h"
#include "tessera/ops/subscript/index_put_backward.gen.h"

namespace tessera::internal {

// Reusing the gradient makes the backward of a run of writes cost what the writes did.
Tensor index_put_input_backward_composite(const Tensor& grad_output, SubscriptList indices) {
  const bool is_spare = !is_grad_enabled() && is_exclusive(grad_output) &&
                        is_dense(grad_output.sizes(), grad_output.strides());
  return is_spare ? index_put_(grad_output, indices, 0) : index_put(grad_output, indices, 0);
}

}  // namespace tessera::internal
