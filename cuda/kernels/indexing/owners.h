// Which of the writes to one target is the last.

#pragma once

#include "tessera/cuda/kernels/indexing/pairing.h"

namespace tessera::internal::cuda {

// Checks the index, and returns an int64 tensor whose first element becomes nonzero if it is bad.
// With `marks_values`, also sets the values, which are bools, to whether their writes stay.
Tensor screen_writes(const IndexPairing& pairing, bool marks_values);

}  // namespace tessera::internal::cuda
