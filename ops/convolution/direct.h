// Computing a correlation as a matrix product of the weights and a staged image.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// Writes the output. The weights are in the dtype of the arithmetic.
void correlate_directly(const Correlation& problem);

}  // namespace tessera::internal::conv
