// logsigmoid as a module.

#pragma once

#include "tessera/nn/module.h"
#include "tessera/ops/logsigmoid.h"

namespace tessera::nn {

class LogSigmoid : public Module {
 public:
  static Tensor forward(const Tensor& input) { return logsigmoid(input); }
};

}  // namespace tessera::nn
