// prelu lines its weight up with the channels, and leaves the rest to a pointwise operator.

#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/activation/prelu.gen.h"
#include "tessera/ops/internal/prelu_broadcast.h"
#include "tessera/ops/view.h"

namespace tessera::internal {

Tensor prelu_composite(const Tensor& input, const Tensor& weight) {
  check(weight.dtype() == input.dtype(), "weight must have the dtype of input, ", input.dtype(),
        ", got ", weight.dtype());
  check(weight.dim() <= 1, "weight must have at most 1 dimension, got ", weight.dim());
  const std::int64_t channels = input.dim() > 1 ? input.size(1) : 1;
  check(weight.numel() == 1 || weight.numel() == channels,
        "weight must have 1 element, or one for each of the ", channels, " channels, got ",
        weight.numel());

  DimVector shape(input.dim(), 1);
  if (input.dim() > 1) shape[1] = weight.numel();
  return prelu_broadcast(input, view(weight, shape));
}

}  // namespace tessera::internal
