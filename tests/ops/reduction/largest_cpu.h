// A second combiner, whose identity is not zero, to test the driver with.

#pragma once

#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

// The largest of float32 values.
template <typename Isa>
FoldKernels largest_kernels_cpu(Isa);

}  // namespace tessera::internal
