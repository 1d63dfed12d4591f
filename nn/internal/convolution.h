// What the six convolution modules share.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/conv_options.h"
#include "tessera/nn/module.h"

namespace tessera::internal {

class ConvolutionModule : public nn::Module {
 public:
  // Draws weight and bias uniformly from ±1 / sqrt(fan-in).
  void reset_parameters() const;

  std::string extra_repr() const override;

  // [out_channels, in_channels / groups, ...kernel_size]; for a transpose, in and out are swapped.
  Tensor& weight = register_parameter("weight", {});
  Tensor& bias = register_parameter("bias", {});  // [out_channels], or undefined

 protected:
  ConvolutionModule(int dims, std::int64_t in_channels, std::int64_t out_channels,
                    IntList kernel_size, const nn::ConvOptions& options);
  ConvolutionModule(int dims, std::int64_t in_channels, std::int64_t out_channels,
                    IntList kernel_size, const nn::ConvTransposeOptions& options);

  // The operator pads with zeros. Any other padding is added here.
  Tensor padded(const Tensor& input) const;

  template <typename Options>
  Options options_as() const {
    Options options = {.bias = bias, .stride = options_.stride};
    options.dilation = options_.dilation;
    options.groups = options_.groups;
    if constexpr (requires { options.output_padding; }) {
      options.padding = options_.padding.ints;
      options.output_padding = output_padding_;
    } else if (options_.padding_mode == nn::ConvPaddingMode::kZeros) {
      options.padding = options_.padding;
    }
    return options;
  }

 private:
  void initialise(int dims, std::int64_t in_channels, std::int64_t out_channels,
                  IntList kernel_size);

  nn::ConvOptions options_;            // with a value for each dimension
  List<std::int64_t> output_padding_;  // empty unless this is a transpose
};

}  // namespace tessera::internal
