// mse_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/mse_loss.h"

namespace tessera::nn {

class MSELoss : public internal::WeightedLoss<MseLossOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return mse_loss(input, target, with_weight());
  }
};

}  // namespace tessera::nn
