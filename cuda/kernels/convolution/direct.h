// The library's own kernels, which compute a convolution by its definition, with the same bits from
// run to run.

#pragma once

#include "tessera/cuda/kernels/convolution/call.h"

namespace tessera::internal::cuda::convolution {

// These take any convolution, and suit those with few channels in a group. The first computes y or
// x, and the second w, which is floating-point.
void gather_image(const Call& call);
void sum_weight_gradient(const Call& call);

// The same for depthwise convolutions of images with the usual filters. They return false for
// others.
[[nodiscard]] bool try_depthwise(const Call& call);
[[nodiscard]] bool try_depthwise_gradient(const Call& call);

// Sets the elements of `w`, in the order of its memory, to the sums of the rows of `sums`.
void add_up_stretches(const Tensor& w, const Tensor& sums);

}  // namespace tessera::internal::cuda::convolution
