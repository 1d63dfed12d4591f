// binary_cross_entropy_with_logits as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/binary_cross_entropy_with_logits.h"

namespace tessera::nn {

class BCEWithLogitsLoss : public internal::WeightedLoss<BinaryCrossEntropyWithLogitsOptions> {
 public:
  using WeightedLoss::WeightedLoss;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    auto all = with_weight();
    all.pos_weight = pos_weight;
    return binary_cross_entropy_with_logits(input, target, all);
  }

  Tensor& pos_weight = register_buffer("pos_weight", std::exchange(options.pos_weight, {}));
};

}  // namespace tessera::nn
