// binary_cross_entropy as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/binary_cross_entropy.h"

namespace tessera::nn {

class BCELoss : public internal::WeightedLoss<BinaryCrossEntropyOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return binary_cross_entropy(input, target, with_weight());
  }
};

}  // namespace tessera::nn
