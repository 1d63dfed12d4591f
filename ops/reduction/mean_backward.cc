#include <algorithm>

#include "tessera/ops/div.h"
#include "tessera/ops/internal/expand_reduced.h"
#include "tessera/ops/reduction/mean_backward.gen.h"
#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

Tensor mean_backward_composite(const Tensor& grad_output, IntList size, IntList dim, bool keepdim) {
  // Dividing by a count of zero would make the second derivative 0 / 0.
  const std::int64_t count = std::max<std::int64_t>(ReducedShape(size, dim).count(), 1);
  return expand_reduced(div(grad_output, count), size, dim, keepdim);
}

}  // namespace tessera::internal
