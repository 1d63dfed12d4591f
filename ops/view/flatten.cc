#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/view/flatten.gen.h"

namespace tessera::internal {

Tensor flatten_composite(const Tensor& input, std::int64_t start_dim, std::int64_t end_dim) {
  const std::int64_t first = wrap_dim(start_dim, input.dim(), "start_dim");
  const std::int64_t last = wrap_dim(end_dim, input.dim(), "end_dim");
  check(first <= last, "start_dim must not come after end_dim, got ", start_dim, " and ", end_dim,
        " for shape ", input.sizes());
  if (input.dim() == 0) return reshape(input, 1);
  if (first == last) return input;
  DimVector shape = to_dims(input.sizes());
  shape[first] = checked_numel(input.sizes().first(last + 1).drop_first(first));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(input, shape);
}

}  // namespace tessera::internal
