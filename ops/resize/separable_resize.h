// Resizing a tensor [N, C, ...] along each of its one to three spatial axes, and the adjoint of
// that. The caller has checked the arguments. A channels-last tensor gives a channels-last result.

#pragma once

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::resize {

// The shape that `maps` give to a tensor of shape `source`.
DimVector target_shape(IntList source, ListRef<AxisMap> maps);

// `source` is floating point or uint8.
Tensor apply(const Tensor& source, ListRef<AxisMap> maps);

// From a floating-point tensor with the maps' target sizes to one with their source sizes.
Tensor apply_adjoint(const Tensor& target, ListRef<AxisMap> maps);

}  // namespace tessera::internal::resize
