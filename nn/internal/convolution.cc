#include "tessera/nn/internal/convolution.h"

#include <algorithm>

#include "tessera/core/internal/shape.h"
#include "tessera/nn/internal/fan_in_uniform.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/pad.h"

namespace tessera::internal {

namespace {

List<std::int64_t> per_dimension(const char* name, IntList values, int dims, std::int64_t least) {
  check(values.size() == 1 || std::ssize(values) == dims, name, " must have one value or ", dims,
        ", got ", values);
  check(std::ranges::min(values) >= least, name, " must be at least ", least, ", got ", values);
  return values.size() == 1 ? DimVector(dims, values[0]) : to_dims(values);
}

PadMode pad_mode(nn::ConvPaddingMode mode) {
  if (mode == nn::ConvPaddingMode::kReflect) return PadMode::kReflect;
  return mode == nn::ConvPaddingMode::kReplicate ? PadMode::kReplicate : PadMode::kCircular;
}

bool all_are(IntList values, std::int64_t value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

// Empty if every value is the default.
std::string setting(const char* name, IntList values, std::int64_t usual) {
  return all_are(values, usual) ? "" : keyword(name, python_tuple(values));
}

}  // namespace

ConvolutionModule::ConvolutionModule(int dims, std::int64_t in_channels, std::int64_t out_channels,
                                     IntList kernel_size, const nn::ConvOptions& options) try
    : options_(options) {
  initialise(dims, in_channels, out_channels, kernel_size);
  check(options.padding.choice != ConvPadding::kSame || all_are(options.stride, 1),
        "padding 'same' needs a stride of 1, got ", options.stride);
} catch (const Error& error) {
  rethrow_from(concat("Conv", dims, "d").c_str(), error);
}

ConvolutionModule::ConvolutionModule(int dims, std::int64_t in_channels, std::int64_t out_channels,
                                     IntList kernel_size,
                                     const nn::ConvTransposeOptions& options) try
    : options_{.stride = options.stride,
               .padding = options.padding,
               .dilation = options.dilation,
               .groups = options.groups,
               .bias = options.bias},
      output_padding_(per_dimension("output_padding", options.output_padding, dims, 0)) {
  initialise(dims, in_channels, out_channels, kernel_size);
} catch (const Error& error) {
  rethrow_from(concat("ConvTranspose", dims, "d").c_str(), error);
}

void ConvolutionModule::initialise(int dims, std::int64_t in_channels, std::int64_t out_channels,
                                   IntList kernel_size) {
  const std::int64_t groups = options_.groups;
  check(groups > 0 && in_channels % groups == 0 && out_channels % groups == 0,
        "groups must be positive and divide in_channels and out_channels, ", in_channels, " and ",
        out_channels, ", got ", groups);
  options_.stride = per_dimension("stride", options_.stride, dims, 1);
  options_.dilation = per_dimension("dilation", options_.dilation, dims, 1);
  if (!options_.padding.choice)
    options_.padding = per_dimension("padding", options_.padding.ints, dims, 0);

  DimVector shape = {out_channels, in_channels / groups};
  if (!output_padding_.empty()) shape = {in_channels, out_channels / groups};
  for (const std::int64_t size : per_dimension("kernel_size", kernel_size, dims, 1))
    shape.push_back(size);
  weight = empty(shape, {.requires_grad = true});
  if (options_.bias) bias = empty({out_channels}, {.requires_grad = true});
  reset_parameters();
}

void ConvolutionModule::reset_parameters() const {
  fan_in_uniform_({weight, bias}, checked_numel(weight.sizes().drop_first(1)));
}

Tensor ConvolutionModule::padded(const Tensor& input) const {
  const auto& [sizes, choice] = options_.padding;
  if (options_.padding_mode == nn::ConvPaddingMode::kZeros || choice == ConvPadding::kValid)
    return input;
  DimVector sides;  // the last dimension comes first
  for (std::int64_t d = weight.dim() - 3; d >= 0; --d) {
    const std::int64_t reach = options_.dilation[d] * (weight.size(d + 2) - 1);
    sides.push_back(choice ? reach / 2 : sizes[d]);
    sides.push_back(choice ? reach - reach / 2 : sizes[d]);
  }
  return pad(input, sides, {.mode = pad_mode(options_.padding_mode)});
}

std::string ConvolutionModule::extra_repr() const {
  const std::int64_t first = weight.size(0);
  const std::int64_t second = weight.size(1) * options_.groups;
  const auto& [sizes, choice] = options_.padding;
  const bool pads_zeros = options_.padding_mode == nn::ConvPaddingMode::kZeros;
  return repr(output_padding_.empty() ? repr(second, first) : repr(first, second),
              keyword("kernel_size", python_tuple(weight.sizes().drop_first(2))),
              keyword("stride", python_tuple(options_.stride)),
              choice ? keyword("padding", choice) : setting("padding", sizes, 0),
              setting("dilation", options_.dilation, 1),
              setting("output_padding", output_padding_, 0),
              options_.groups != 1 ? keyword("groups", options_.groups) : "",
              bias.defined() ? "" : "bias=False",
              pads_zeros ? "" : keyword("padding_mode", pad_mode(options_.padding_mode)));
}

}  // namespace tessera::internal
