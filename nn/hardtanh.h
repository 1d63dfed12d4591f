// hardtanh as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/hardtanh.h"

namespace tessera::nn {

class Hardtanh : public internal::WithOptions<HardtanhOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const { return hardtanh(input, options); }

  std::string extra_repr() const override {
    return internal::repr(internal::keyword("min_val", options.min_val.to<double>()),
                          internal::keyword("max_val", options.max_val.to<double>()));
  }
};

}  // namespace tessera::nn
