// nll_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/nll_loss.h"

namespace tessera::nn {

class NLLLoss : public internal::WeightedLoss<NllLossOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return nll_loss(input, target, with_weight());
  }
};

}  // namespace tessera::nn
