// The gradients of var and std, which are multiples of each element's deviation from the mean.

#include "tessera/core/operand.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/internal/mean_deviation.h"
#include "tessera/ops/internal/scaled_ratio.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/reduction/degrees_of_freedom.h"
#include "tessera/ops/reduction/kept_dims.h"
#include "tessera/ops/reduction/var_backward.gen.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"

namespace tessera::internal {
namespace {

// (input - mean) / divisor * grad / degrees of freedom.
Tensor scale_deviations(const Tensor& grad, const Tensor& input, const Tensor& divisor, IntList dim,
                        std::optional<double> correction) {
  const DType compute = compute_dtype(input.dtype());
  const ReducedShape shape(input.sizes(), dim, /*keepdim=*/true);
  // Without elements, dividing by zero would make the second derivative 0 / 0.
  const double freedom = input.numel() == 0 ? 1 : degrees_of_freedom(shape, correction);
  const Tensor pivot = mean(detach(input), dim, {.keepdim = true, .dtype = compute});
  return scaled_ratio(input, pivot, mean_deviation(input, pivot, dim), divisor,
                      to(reshape(grad, shape.result_sizes()), compute) / freedom);
}

}  // namespace

Tensor var_backward_composite(const Tensor& grad_output, const Tensor& input, IntList dim,
                              std::optional<double> correction) {
  return scale_deviations(grad_output, input, wrap_number(0.5), dim, correction);
}

Tensor std_backward_composite(const Tensor& grad_output, const Tensor& input, const Tensor& output,
                              IntList dim, std::optional<double> correction) {
  const Tensor constant = eq(output, 0);
  const Tensor divisor = reshape(where(constant, 1, output), kept_sizes(input.sizes(), dim));
  return scale_deviations(where(constant, 0, grad_output), input, divisor, dim, correction);
}

}  // namespace tessera::internal
