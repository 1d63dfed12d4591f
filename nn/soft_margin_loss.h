// soft_margin_loss as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/soft_margin_loss.h"

namespace tessera::nn {

class SoftMarginLoss : public internal::WithOptions<SoftMarginLossOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return soft_margin_loss(input, target, options);
  }
};

}  // namespace tessera::nn
