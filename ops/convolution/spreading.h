// A transposed convolution as a matrix product, whose results are then added to their places.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// The other kernels compute each output from a window of the input, most of which is padding if the
// image is small beside the kernel. Returns false, having done nothing, where they are the quicker.
// The tensors are those of `problem`, and `weight` has the dtype of its arithmetic.
bool try_spreading(const Correlation& problem, const Geometry& geometry, const Tensor& output,
                   const Tensor& input, const Tensor& weight);

}  // namespace tessera::internal::conv
