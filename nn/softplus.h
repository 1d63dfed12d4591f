// softplus as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/softplus.h"

namespace tessera::nn {

class Softplus : public internal::WithOptions<SoftplusOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const { return softplus(input, options); }

  std::string extra_repr() const override {
    return internal::repr(internal::keyword("beta", options.beta),
                          internal::keyword("threshold", options.threshold));
  }
};

}  // namespace tessera::nn
