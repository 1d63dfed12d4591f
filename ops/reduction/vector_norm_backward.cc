// The gradient of a norm is sign(x) (|x| / norm)^(ord - 1), and 0 wherever x or the norm is.

#include <cmath>

#include "tessera/core/operand.h"
#include "tessera/ops/abs.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/internal/scaled_power.h"
#include "tessera/ops/internal/scaled_ratio.h"
#include "tessera/ops/internal/ties_backward.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/reduction/kept_dims.h"
#include "tessera/ops/reduction/vector_norm_backward.gen.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/sign.h"
#include "tessera/ops/where.h"
#include "tessera/ops/zeros_like.h"

namespace tessera::internal {

Tensor vector_norm_backward_composite(const Tensor& grad_output, const Tensor& x,
                                      const Tensor& output, double ord, IntList dim) {
  if (ord == 0) return zeros_like(x);
  if (std::isinf(ord)) {
    return sign(detach(x)) *
           ties_backward(grad_output, abs(detach(x)), output, dim, /*nans_tie=*/true);
  }
  const DimVector kept = kept_sizes(x.sizes(), dim);
  const Tensor grad = reshape(grad_output, kept);
  if (ord == 1) return sign(detach(x)) * grad;

  const Tensor norm = reshape(output, kept);
  const Tensor vanishes = eq(norm, 0);
  const Tensor divisor = where(vanishes, 1, norm);
  const Tensor scale = where(vanishes, 0, grad);
  if (ord == 2) return scaled_ratio(x, wrap_number(0), wrap_number(0), divisor, scale);
  return scaled_power(x, divisor, scale, ord - 1, /*odd=*/true);
}

}  // namespace tessera::internal
