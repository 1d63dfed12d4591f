// ResNet-18 (He, Zhang, Ren and Sun, 2015), with the parameter names of timm and torchvision.
//
//   resnet::ResNet18 model;
//   model.load_state_dict(tessera::io::load_safetensors("model.safetensors"));
//   model.eval();
//   tessera::Tensor logits = model.forward(images);

#pragma once

#include <cstdint>

#include "tessera/nn/batch_norm.h"
#include "tessera/nn/conv2d.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/sequential.h"

namespace resnet {

namespace nn = tessera::nn;
using tessera::Tensor;

// Two 3x3 convolutions, added to their input.
struct BasicBlock : nn::Module {
  BasicBlock(std::int64_t in_channels, std::int64_t out_channels, std::int64_t stride);

  Tensor forward(const Tensor& input) const;

  nn::Conv2d& conv1;
  nn::BatchNorm2d& bn1;
  nn::Conv2d& conv2;
  nn::BatchNorm2d& bn2;
  nn::Sequential* downsample = nullptr;  // for the input, if the block changes its shape
};

struct ResNet18 : nn::Module {
  static constexpr std::int64_t kFeatures = 512;

  explicit ResNet18(std::int64_t num_classes = 1000);

  // From normalised images [N, 3, H, W] to [N, kFeatures, H / 32, W / 32], rounded up.
  Tensor forward_features(const Tensor& images) const;

  // The logits, [N, num_classes].
  Tensor forward(const Tensor& images) const;

  nn::Conv2d& conv1;
  nn::BatchNorm2d& bn1;
  nn::Sequential& layer1;  // two BasicBlocks each
  nn::Sequential& layer2;
  nn::Sequential& layer3;
  nn::Sequential& layer4;
  nn::Linear& fc;
};

}  // namespace resnet
