#include <cstdint>
#include <vector>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/internal/grid_sample_partial.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/warp/grid_slope_by_axis.gen.h"

namespace tessera::internal {

Tensor grid_slope_by_axis_composite(const Tensor& values, const Tensor& input, const Tensor& grid,
                                    GridSampleMode mode, PaddingMode padding_mode,
                                    bool align_corners, IntList orders) {
  std::vector<Tensor> slopes;
  for (std::int64_t axis = 0; axis < grid.size(-1); ++axis) {
    DimVector raised = to_dims(orders);
    raised.resize(grid.size(-1));
    ++raised[axis];
    const Tensor partial =
        grid_sample_partial(input, grid, mode, padding_mode, align_corners, raised);
    slopes.push_back(sum(values * partial, 1));
  }
  return stack(slopes, -1);
}

}  // namespace tessera::internal
