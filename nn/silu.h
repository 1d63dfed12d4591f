// silu as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/silu.h"

namespace tessera::nn {

class SiLU : public Module {
 public:
  static Tensor forward(const Tensor& input) { return silu(input); }
};

}  // namespace tessera::nn
