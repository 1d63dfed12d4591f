// smooth_l1_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/smooth_l1_loss.h"

namespace tessera::nn {

class SmoothL1Loss : public internal::WithOptions<SmoothL1LossOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return smooth_l1_loss(input, target, options);
  }
};

}  // namespace tessera::nn
