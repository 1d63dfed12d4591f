#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/view/movedim.gen.h"

namespace tessera::internal {

Tensor movedim_composite(const Tensor& input, IntList source, IntList destination) {
  check(source.size() == destination.size(),
        "source and destination must have the same length, got ", source, " and ", destination);
  const std::int64_t rank = input.dim();
  const std::uint64_t moved = dim_mask(source, rank, "source");
  dim_mask(destination, rank, "destination");
  if (rank == 0) return permute(input, IntList());

  constexpr std::int64_t kVacant = -1;
  DimVector order(rank, kVacant);
  for (std::size_t i = 0; i < source.size(); ++i) {
    order[wrap_dim(destination[i], rank)] = wrap_dim(source[i], rank);
  }
  for (std::int64_t d = 0; d < rank; ++d) {
    if ((moved >> d & 1U) == 0) *std::ranges::find(order, kVacant) = d;
  }
  return permute(input, order);
}

}  // namespace tessera::internal
