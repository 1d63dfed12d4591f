// Limiting gradients before an optimiser's step. Parameters without a gradient are passed over.

#pragma once

#include "tessera/core/tensor.h"

namespace tessera::nn {

struct ClipGradNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double norm_type = 2;  // may be infinity
  // Throw, and change nothing, if the norm is infinite or NaN.
  bool error_if_nonfinite = false;
};

// Scales the gradients down so that their norm, as one vector, is at most `max_norm`. Returns what
// that norm was, as float32 or float64.
Tensor clip_grad_norm_(TensorList parameters, double max_norm,
                       const ClipGradNormOptions& options = {});

// Limits each element to ±clip_value.
void clip_grad_value_(TensorList parameters, double clip_value);

}  // namespace tessera::nn
