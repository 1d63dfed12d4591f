// Winograd's F(2x2, 3x3), which computes 2 by 2 outputs of a 3 by 3 filter with 16 multiplications
// in place of 36.
//
// Of the family's members only this one keeps each output a function of the pixels under its own
// window, with factors no worse than 1/2, so its rounding errors are like those of the plain sum.
// Its differences turn an infinity into NaN and may overflow, so a result that is not finite is
// left to the caller to compute again.

#pragma once

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// These return false if the method does not apply, would not be faster, or met such a result.

// Writes the output. The weights are in the dtype of the arithmetic.
[[nodiscard]] bool try_winograd(const Correlation& problem);

// Writes the weights.
[[nodiscard]] bool try_winograd_gradient(const Correlation& problem);

}  // namespace tessera::internal::conv
