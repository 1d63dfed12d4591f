// A transposed convolution of signals [N, C, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv_transpose1d.h"

namespace tessera::nn {

class ConvTranspose1d : public internal::ConvolutionModule {
 public:
  ConvTranspose1d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
                  const ConvTransposeOptions& options = {})
      : ConvolutionModule(1, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv_transpose1d(input, weight, options_as<ConvTranspose1dOptions>());
  }
};

}  // namespace tessera::nn
