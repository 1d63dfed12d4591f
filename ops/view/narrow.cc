#include "tessera/ops/slice.h"
#include "tessera/ops/view/narrow.gen.h"
#include "tessera/ops/view/slicing.h"

namespace tessera::internal {

Tensor narrow_composite(const Tensor& input, std::int64_t dim, std::int64_t start,
                        std::int64_t length) {
  const std::int64_t size = input.size(dim_to_cut(input, dim));
  check(start >= -size && start <= size, "start must be in [", -size, ", ", size, "] for dim ", dim,
        " of shape ", input.sizes(), ", got ", start);
  const std::int64_t first = start < 0 ? start + size : start;
  check(length >= 0 && length <= size - first, "length must be in [0, ", size - first,
        "] from start ", start, " along dim ", dim, " of shape ", input.sizes(), ", got ", length);
  return slice(input, dim, first, first + length);
}

Tensor narrow_composite(const Tensor& input, std::int64_t dim, const Tensor& start,
                        std::int64_t length) {
  check(start.dim() == 0 && !start.is_floating_point() && start.dtype() != DType::kBool,
        "start must be a 0-dimensional integer tensor, got ", start.dtype(), " of shape ",
        start.sizes());
  return narrow_composite(input, dim, start.item<std::int64_t>(), length);
}

}  // namespace tessera::internal
