#include "tessera/ops/internal/gather_backward.h"
#include "tessera/ops/reduction/kept_dims.h"
#include "tessera/ops/reduction/located_backward.gen.h"
#include "tessera/ops/reshape.h"

namespace tessera::internal {

Tensor located_backward_composite(const Tensor& grad_output, IntList size, std::int64_t dim,
                                  const Tensor& indices) {
  const DimVector kept = kept_sizes(size, dim);
  return gather_backward(reshape(grad_output, kept), size, dim, reshape(indices, kept));
}

}  // namespace tessera::internal
