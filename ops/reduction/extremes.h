// The largest or smallest elements, on the reduction driver. A NaN counts as both.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/reduction/extremes_cpu.h"
#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

// `dtype` is bool, uint8 or one that arithmetic is done in.
FoldKernels extreme_fold(Extreme which, DType dtype);

// Compares the elements as `dtype`, which is the result's. With none to compare, a floating-point
// result is the infinity at the other end.
Tensor reduce_to_extreme(const Tensor& input, const ReducedShape& shape, Extreme which,
                         DType dtype);

// Throws if a reduced dimension is empty. `name` is the argument's.
void check_has_extreme(const ReducedShape& shape, const char* name = "input");

}  // namespace tessera::internal
