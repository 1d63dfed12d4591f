#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/indexing/take_along_dim.gen.h"
#include "tessera/ops/reshape.h"

namespace tessera::internal {

Tensor take_along_dim_composite(const Tensor& input, const Tensor& indices,
                                std::optional<std::int64_t> dim) {
  if (!dim) return gather(reshape(input, input.numel()), 0, reshape(indices, indices.numel()));
  check(indices.dim() == input.dim(), "indices must have as many dimensions as input, of shape ",
        input.sizes(), ", got shape ", indices.sizes());
  const std::int64_t along = wrap_dim(*dim, input.dim());
  DimVector table = to_dims(input.sizes());
  DimVector picks = to_dims(indices.sizes());
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    if (d == along || table[d] == picks[d]) continue;
    check(table[d] == 1 || picks[d] == 1, "indices must broadcast with input, of shape ",
          input.sizes(), ", in dimension ", d, ", got shape ", indices.sizes());
    table[d] = picks[d] = table[d] == 1 ? picks[d] : table[d];
  }
  const auto expanded = [](const Tensor& tensor, IntList sizes) {
    return tensor.sizes() == sizes ? tensor : expand(tensor, sizes);
  };
  return gather(expanded(input, table), along, expanded(indices, picks));
}

}  // namespace tessera::internal
