// The gradient of logsumexp is the softmax of its input. exp(input - output) would be that only up
// to the rounding of the output, which is large for large elements, so it is divided by its sum.

#include "tessera/ops/detach.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/internal/scaled_exp.h"
#include "tessera/ops/internal/sum_of_exps.h"
#include "tessera/ops/reduction/kept_dims.h"
#include "tessera/ops/reduction/logsumexp_backward.gen.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"

namespace tessera::internal {

Tensor logsumexp_backward_composite(const Tensor& grad_output, const Tensor& input,
                                    const Tensor& output, IntList dim) {
  const DimVector kept = kept_sizes(input.sizes(), dim);
  const Tensor shift = to(reshape(detach(output), kept), compute_dtype(output.dtype()));
  const Tensor total = sum_of_exps(input, shift, dim);
  return scaled_exp(input, shift, reshape(grad_output, kept) / where(eq(total, 0), 1, total));
}

}  // namespace tessera::internal
