// A convolution of volumes [N, C, D, H, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv3d.h"

namespace tessera::nn {

class Conv3d : public internal::ConvolutionModule {
 public:
  Conv3d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
         const ConvOptions& options = {})
      : ConvolutionModule(3, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv3d(padded(input), weight, options_as<Conv3dOptions>());
  }
};

}  // namespace tessera::nn
