// relu as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/relu.h"

namespace tessera::nn {

class ReLU : public Module {
 public:
  static Tensor forward(const Tensor& input) { return relu(input); }
};

}  // namespace tessera::nn
