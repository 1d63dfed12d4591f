// Depthwise convolutions of channels-last images, with vectors along the channels.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// Whether the kernels here can compute it, given channels-last images of the dtype of the
// arithmetic.
bool is_depthwise(const Correlation& problem);

bool suits_depthwise(const Correlation& problem);
bool suits_depthwise_gradient(const Correlation& problem);

// Writes the output. The weights have a group stride of 1.
void correlate_depthwise(const Correlation& problem);

// Writes the weights, which have any strides.
void sum_depthwise_gradient(const Correlation& problem);

}  // namespace tessera::internal::conv
