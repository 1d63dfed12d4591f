// The shape in which a reduction's result broadcasts against its input.

#pragma once

#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

// `sizes` with 1 in place of each reduced dimension.
inline DimVector kept_sizes(IntList sizes, IntList dim) {
  return to_dims(ReducedShape(sizes, dim, /*keepdim=*/true).result_sizes());
}

}  // namespace tessera::internal
