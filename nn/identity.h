// A module that hands its input on, to stand in for one that is left out.

#pragma once

#include "tessera/nn/module.h"

namespace tessera::nn {

class Identity : public Module {
 public:
  static Tensor forward(const Tensor& input) { return input; }
};

}  // namespace tessera::nn
