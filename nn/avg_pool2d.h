// avg_pool2d as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/avg_pool2d.h"

namespace tessera::nn {

class AvgPool2d : public internal::WithKernel<AvgPool2dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return avg_pool2d(input, kernel_size, options); }
};

}  // namespace tessera::nn
