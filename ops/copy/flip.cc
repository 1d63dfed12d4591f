#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/copy/flip.gen.h"
#include "tessera/ops/copy/remap.h"

namespace tessera::internal {

Tensor flip_kernel(const Tensor& input, IntList dims) {
  const std::uint64_t flipped = dim_mask(dims, input.dim(), "dims");
  DimMaps maps = identity_maps(input.sizes());
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    if ((flipped >> d & 1U) == 0) continue;
    maps[d] = {{.length = input.size(d), .first = input.size(d) - 1, .step = -1}};
  }
  Tensor result = allocate_like(input, input.options());
  remap(result, input, maps);
  return result;
}

}  // namespace tessera::internal
