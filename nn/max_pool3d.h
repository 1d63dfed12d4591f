// max_pool3d as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/max_pool3d.h"

namespace tessera::nn {

class MaxPool3d : public internal::WithKernel<MaxPool3dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return max_pool3d(input, kernel_size, options); }
};

}  // namespace tessera::nn
