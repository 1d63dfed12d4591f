// leaky_relu as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/leaky_relu.h"

namespace tessera::nn {

class LeakyReLU : public internal::WithOptions<LeakyReluOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const { return leaky_relu(input, options); }

  std::string extra_repr() const override {
    return internal::keyword("negative_slope", options.negative_slope);
  }
};

}  // namespace tessera::nn
