// max_pool2d as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/max_pool2d.h"

namespace tessera::nn {

class MaxPool2d : public internal::WithKernel<MaxPool2dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return max_pool2d(input, kernel_size, options); }
};

}  // namespace tessera::nn
