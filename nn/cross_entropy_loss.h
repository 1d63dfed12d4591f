// cross_entropy as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/cross_entropy.h"

namespace tessera::nn {

class CrossEntropyLoss : public internal::WeightedLoss<CrossEntropyOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return cross_entropy(input, target, with_weight());
  }
};

}  // namespace tessera::nn
