// The default initialisation of linear, convolutional and recurrent layers.

#pragma once

#include <cmath>
#include <cstdint>

#include "tessera/ops/uniform_.h"

namespace tessera::internal {

// Draws the defined ones of `parameters` uniformly from ±1 / sqrt(fan_in).
inline void fan_in_uniform_(TensorList parameters, std::int64_t fan_in) {
  const NoGradGuard no_grad;
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  for (const Tensor& parameter : parameters) {
    if (parameter.defined()) uniform_(parameter, {.from = -bound, .to = bound});
  }
}

}  // namespace tessera::internal
