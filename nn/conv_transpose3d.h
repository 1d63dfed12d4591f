// A transposed convolution of volumes [N, C, D, H, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv_transpose3d.h"

namespace tessera::nn {

class ConvTranspose3d : public internal::ConvolutionModule {
 public:
  ConvTranspose3d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
                  const ConvTransposeOptions& options = {})
      : ConvolutionModule(3, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv_transpose3d(input, weight, options_as<ConvTranspose3dOptions>());
  }
};

}  // namespace tessera::nn
