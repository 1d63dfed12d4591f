// kl_div as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/kl_div.h"

namespace tessera::nn {

class KLDivLoss : public internal::WithOptions<KlDivOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input, const Tensor& target) const {
    return kl_div(input, target, options);
  }
};

}  // namespace tessera::nn
