// The adjoint of a correlation as a function of its weights.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// Reads the input and the output, which has one phase, and writes the weights.
void sum_weight_gradient(const Correlation& problem);

}  // namespace tessera::internal::conv
