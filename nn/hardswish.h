// hardswish as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/hardswish.h"

namespace tessera::nn {

class Hardswish : public Module {
 public:
  static Tensor forward(const Tensor& input) { return hardswish(input); }
};

}  // namespace tessera::nn
