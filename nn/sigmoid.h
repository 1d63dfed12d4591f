// sigmoid as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/sigmoid.h"

namespace tessera::nn {

class Sigmoid : public Module {
 public:
  static Tensor forward(const Tensor& input) { return sigmoid(input); }
};

}  // namespace tessera::nn
