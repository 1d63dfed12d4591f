// Stochastic gradient descent, as torch.optim.SGD.

#pragma once

#include "tessera/nn/optim/internal/grouped_optimizer.h"

namespace tessera::optim {

struct SGDOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;  // needs momentum, and no dampening
  bool maximize = false;
};

class SGD final : public internal::GroupedOptimizer<SGDOptions> {
 public:
  explicit SGD(TensorList params, const SGDOptions& options = {})
      : GroupedOptimizer(params, options) {}
};

}  // namespace tessera::optim
