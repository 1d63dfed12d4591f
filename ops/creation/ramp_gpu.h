// arange and linspace on a GPU. Both write a contiguous 1-D `result` of any dtype but bool.

#pragma once

#include "tessera/core/internal/cuda_entry.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::cuda {

// result[i] = start + i * step, in float64, or for integers in int64, which wraps.
TESSERA_CUDA_ENTRY void fill_arange(const Tensor& result, Scalar start, Scalar step);

// In float64, the first half counts up from `start`, and the second down from `end`. The two
// themselves are stored exactly.
TESSERA_CUDA_ENTRY void fill_linspace(const Tensor& result, Scalar start, Scalar end, double step);

}  // namespace tessera::internal::cuda
