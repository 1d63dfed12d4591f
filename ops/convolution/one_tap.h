// A convolution of size 1, without stride, padding or groups, is a plain matrix product.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

bool is_one_tap(const Correlation& problem);

// These write the output and the weights. The weights may have any dtype.
void correlate_one_tap(const Correlation& problem);
void sum_one_tap_gradient(const Correlation& problem);

}  // namespace tessera::internal::conv
