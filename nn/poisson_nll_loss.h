// poisson_nll_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/poisson_nll_loss.h"

namespace tessera::nn {

class PoissonNLLLoss : public internal::WithOptions<PoissonNllLossOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return poisson_nll_loss(input, target, options);
  }
};

}  // namespace tessera::nn
