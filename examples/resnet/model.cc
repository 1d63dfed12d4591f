#include "tessera/examples/resnet/model.h"

#include "tessera/nn/init.h"
#include "tessera/ops/add.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/relu.h"

namespace resnet {
namespace {

// It has no bias, which the normalisation after it would cancel.
nn::Conv2d convolution(std::int64_t in, std::int64_t out, std::int64_t size, std::int64_t stride) {
  nn::Conv2d layer(in, out, size, {.stride = stride, .padding = size / 2, .bias = false});
  nn::init::kaiming_normal_(layer.weight, {.mode = nn::init::FanMode::kFanOut,
                                           .nonlinearity = nn::init::Nonlinearity::kRelu});
  return layer;
}

nn::Sequential stage(std::int64_t in, std::int64_t out, std::int64_t stride) {
  nn::Sequential blocks;
  blocks.append(BasicBlock(in, out, stride));
  blocks.append(BasicBlock(out, out, 1));
  return blocks;
}

}  // namespace

BasicBlock::BasicBlock(std::int64_t in_channels, std::int64_t out_channels, std::int64_t stride)
    : conv1(register_module("conv1", convolution(in_channels, out_channels, 3, stride))),
      bn1(register_module("bn1", nn::BatchNorm2d(out_channels))),
      conv2(register_module("conv2", convolution(out_channels, out_channels, 3, 1))),
      bn2(register_module("bn2", nn::BatchNorm2d(out_channels))) {
  if (stride == 1 && in_channels == out_channels) return;
  downsample = &register_module("downsample",
                                nn::Sequential(convolution(in_channels, out_channels, 1, stride),
                                               nn::BatchNorm2d(out_channels)));
}

Tensor BasicBlock::forward(const Tensor& input) const {
  Tensor x = relu_(bn1.forward(conv1.forward(input)));
  x = conv2.forward(x);
  x = bn2.forward(x);
  return relu_(add_(x, downsample ? downsample->forward(input) : input));
}

ResNet18::ResNet18(std::int64_t num_classes)
    : conv1(register_module("conv1", convolution(3, 64, 7, 2))),
      bn1(register_module("bn1", nn::BatchNorm2d(64))),
      layer1(register_module("layer1", stage(64, 64, 1))),
      layer2(register_module("layer2", stage(64, 128, 2))),
      layer3(register_module("layer3", stage(128, 256, 2))),
      layer4(register_module("layer4", stage(256, kFeatures, 2))),
      fc(register_module("fc", nn::Linear(kFeatures, num_classes))) {}

Tensor ResNet18::forward_features(const Tensor& images) const {
  Tensor x = bn1.forward(conv1.forward(images));
  // A maximum and relu commute, and in this order relu has a quarter of the elements.
  x = relu_(max_pool2d(x, 3, {.stride = 2, .padding = 1}));
  for (const nn::Sequential* layer : {&layer1, &layer2, &layer3, &layer4}) x = layer->forward(x);
  return x;
}

Tensor ResNet18::forward(const Tensor& images) const {
  return fc.forward(mean(forward_features(images), {2, 3}));
}

}  // namespace resnet
