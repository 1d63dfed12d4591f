// huber_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/huber_loss.h"

namespace tessera::nn {

class HuberLoss : public internal::WeightedLoss<HuberLossOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return huber_loss(input, target, with_weight());
  }
};

}  // namespace tessera::nn
