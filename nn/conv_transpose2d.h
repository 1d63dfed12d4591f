// A transposed convolution of images [N, C, H, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv_transpose2d.h"

namespace tessera::nn {

class ConvTranspose2d : public internal::ConvolutionModule {
 public:
  ConvTranspose2d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
                  const ConvTransposeOptions& options = {})
      : ConvolutionModule(2, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv_transpose2d(input, weight, options_as<ConvTranspose2dOptions>());
  }
};

}  // namespace tessera::nn
