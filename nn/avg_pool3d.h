// avg_pool3d as a module.

#pragma once

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/avg_pool3d.h"

namespace tessera::nn {

class AvgPool3d : public internal::WithKernel<AvgPool3dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return avg_pool3d(input, kernel_size, options); }
};

}  // namespace tessera::nn
