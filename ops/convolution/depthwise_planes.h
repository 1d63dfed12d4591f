// Depthwise convolutions of small contiguous images. A
// block of channels is transposed to pixels in scratch space, and goes to the kernel of
// depthwise.h.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

bool suits_depthwise_planes(const Correlation& problem);

// Writes the output. The weights have a group stride of 1, and the dtype of the arithmetic.
void correlate_depthwise_planes(const Correlation& problem);

}  // namespace tessera::internal::conv
