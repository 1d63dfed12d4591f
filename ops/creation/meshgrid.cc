#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/creation/meshgrid.gen.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/view.h"

namespace tessera::internal {

std::vector<Tensor> meshgrid_composite(TensorList tensors,
                                       std::optional<MeshgridIndexing> indexing) {
  check(!tensors.empty(), "tensors must not be empty");
  const bool swapped = indexing == MeshgridIndexing::kXy && tensors.size() > 1;
  const auto dim_of = [&](std::size_t i) { return swapped && i < 2 ? 1 - i : i; };

  DimVector shape(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    check(tensors[i].dim() <= 1, "tensors[", i, "] must have at most one dimension, got shape ",
          tensors[i].sizes());
    check(tensors[i].dtype() == tensors[0].dtype(), "tensors[", i, "] must have the dtype ",
          tensors[0].dtype(), " of tensors[0], got ", tensors[i].dtype());
    shape[dim_of(i)] = tensors[i].numel();
  }

  std::vector<Tensor> grids;
  grids.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    DimVector line(tensors.size(), 1);
    line[dim_of(i)] = tensors[i].numel();
    grids.push_back(expand(view(tensors[i], line), shape));
  }
  return grids;
}

}  // namespace tessera::internal
