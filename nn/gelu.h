// gelu as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/gelu.h"

namespace tessera::nn {

class GELU : public internal::WithOptions<GeluOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const { return gelu(input, options); }

  std::string extra_repr() const override {
    return internal::concat("approximate='", options.approximate, "'");
  }
};

}  // namespace tessera::nn
