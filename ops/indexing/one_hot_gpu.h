// one_hot on a GPU.

#pragma once

#include "tessera/core/internal/cuda_entry.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/indexing/index_origin.h"

namespace tessera::internal::cuda {

// Both tensors are contiguous and int64. A label that is out of range gives a row of zeros, and has
// the next synchronisation throw.
TESSERA_CUDA_ENTRY void write_one_hot(const Tensor& result, const Tensor& labels,
                                      const IndexOrigin& origin);

}  // namespace tessera::internal::cuda
