// dropout as a module. In evaluation mode it hands its input on.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/dropout.h"

namespace tessera::nn {

class Dropout : public internal::WithProbability {
 public:
  using WithProbability::WithProbability;

  Tensor forward(const Tensor& input) const { return dropout(input, p, is_training()); }
};

}  // namespace tessera::nn
