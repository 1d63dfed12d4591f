// A convolution of images [N, C, H, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv2d.h"

namespace tessera::nn {

class Conv2d : public internal::ConvolutionModule {
 public:
  Conv2d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
         const ConvOptions& options = {})
      : ConvolutionModule(2, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv2d(padded(input), weight, options_as<Conv2dOptions>());
  }
};

}  // namespace tessera::nn
