// max_pool1d as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/max_pool1d.h"

namespace tessera::nn {

class MaxPool1d : public internal::WithKernel<MaxPool1dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return max_pool1d(input, kernel_size, options); }
};

}  // namespace tessera::nn
