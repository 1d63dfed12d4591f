// tanh as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/tanh.h"

namespace tessera::nn {

class Tanh : public Module {
 public:
  static Tensor forward(const Tensor& input) { return tanh(input); }
};

}  // namespace tessera::nn
