// A number in the place of a tensor of values.

#pragma once

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// One element, expanded to `sizes`. The caller has checked that `value` fits the dtype.
inline Tensor repeated_number(Scalar value, IntList sizes, TensorOptions options) {
  const Tensor element = allocate({}, options);
  fill_elements(element, value);
  return make_alias(element, sizes, DimVector(sizes.size(), 0), 0);
}

}  // namespace tessera::internal
