// l1_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/l1_loss.h"

namespace tessera::nn {

class L1Loss : public internal::WeightedLoss<L1LossOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return l1_loss(input, target, with_weight());
  }
};

}  // namespace tessera::nn
