// A convolution of signals [N, C, W], with learned filters.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/convolution.h"
#include "tessera/ops/conv1d.h"

namespace tessera::nn {

class Conv1d : public internal::ConvolutionModule {
 public:
  Conv1d(std::int64_t in_channels, std::int64_t out_channels, IntList kernel_size,
         const ConvOptions& options = {})
      : ConvolutionModule(1, in_channels, out_channels, kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return conv1d(padded(input), weight, options_as<Conv1dOptions>());
  }
};

}  // namespace tessera::nn
