// dropout2d as a module. In evaluation mode it hands its input on.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/dropout2d.h"

namespace tessera::nn {

class Dropout2d : public internal::WithProbability {
 public:
  using WithProbability::WithProbability;

  Tensor forward(const Tensor& input) const { return dropout2d(input, p, is_training()); }
};

}  // namespace tessera::nn
