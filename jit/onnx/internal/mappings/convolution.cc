#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/conv_padding.h"

namespace tessera::internal::onnx {
namespace {

// What goes before each axis, and then what goes after each. "same" puts an odd one after.
Ints pads_of(const Call& c, const Ints& kernel, const Ints& dilation) {
  const std::int64_t axes = std::ssize(kernel);
  Ints pads(2 * axes, 0);
  if (!c.has("padding.choice")) {
    const Ints given = c.for_each_axis("padding", axes);
    for (std::int64_t d = 0; d < axes; ++d) pads[d] = pads[axes + d] = given[d];
  } else if (c.choice<ConvPadding>("padding.choice") == ConvPadding::kSame) {
    for (std::int64_t d = 0; d < axes; ++d) {
      const std::int64_t total = dilation[d] * (kernel[d] - 1);
      pads[d] = total / 2;
      pads[axes + d] = total - pads[d];
    }
  }
  return pads;
}

Value convolve(const Call& c, bool is_transposed) {
  const Value input = c.tensor("input");
  const Value weight = c.tensor("weight");
  if (!is_floating_point(input.dtype())) c.refuse("of integers", "ONNX convolves only floats");
  if (is_transposed && extent(weight, 0).is(0)) {
    c.refuse("of no input channels", "ONNX Runtime then adds up uninitialised memory");
  }
  const std::int64_t axes = weight.dim() - 2;
  Ints kernel;
  for (const Size& size : extents(weight, 2, weight.dim())) {
    kernel.push_back(c.fixed(size, "kernel size"));
  }
  const Ints dilation = c.for_each_axis("dilation", axes);
  std::vector<Attribute> attributes = {{"kernel_shape", kernel},
                                       {"strides", c.for_each_axis("stride", axes)},
                                       {"pads", pads_of(c, kernel, dilation)},
                                       {"dilations", dilation},
                                       {"group", c.integer("groups")}};
  if (is_transposed) {
    attributes.emplace_back("output_padding", c.for_each_axis("output_padding", axes));
  }
  const Ints batch = axes_from(0, weight.dim() - input.dim());
  return squeezed(node(is_transposed ? "ConvTranspose" : "Conv",
                       {unsqueezed(input, batch), weight, c.tensor("bias")}, attributes),
                  batch);
}

Value map_conv(const Call& c) { return convolve(c, /*is_transposed=*/false); }
Value map_conv_transpose(const Call& c) { return convolve(c, /*is_transposed=*/true); }

constexpr Mapping kMappings[] = {
    {"conv1d", map_conv},
    {"conv2d", map_conv},
    {"conv3d", map_conv},
    {"conv_transpose1d", map_conv_transpose},
    {"conv_transpose2d", map_conv_transpose},
    {"conv_transpose3d", map_conv_transpose},
};

}  // namespace

Mappings convolution_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
