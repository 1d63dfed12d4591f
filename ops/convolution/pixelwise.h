// Short sums into a channels-last output, with vectors along its channels. The direct kernel would
// spend longer on transposing such results than on computing them.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// Returns false, with nothing written, if the problem does not suit this or a weight is not finite.
// The weights have the dtype of the arithmetic.
bool try_pixelwise(const Correlation& problem);

}  // namespace tessera::internal::conv
