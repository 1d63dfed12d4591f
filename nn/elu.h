// elu as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/elu.h"

namespace tessera::nn {

class ELU : public internal::WithOptions<EluOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const { return elu(input, options); }

  std::string extra_repr() const override { return internal::keyword("alpha", options.alpha); }
};

}  // namespace tessera::nn
