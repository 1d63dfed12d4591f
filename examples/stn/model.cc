#include "tessera/examples/stn/model.h"

#include "tessera/nn/conv2d.h"
#include "tessera/nn/flatten.h"
#include "tessera/nn/init.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/relu.h"
#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/reshape.h"

namespace stn {
namespace {

constexpr std::int64_t kHidden = 48;

nn::Sequential make_localization(std::int64_t side) {
  nn::Sequential layers;
  std::int64_t channels = 1;
  for (const std::int64_t next : {8, 16, 16}) {
    layers.append(nn::Conv2d(channels, next, 3, {.stride = 2, .padding = 1}));
    layers.append(nn::ReLU());
    channels = next;
    side = (side + 1) / 2;
  }
  layers.append(nn::Flatten());
  layers.append(nn::Linear(channels * side * side, kHidden));
  layers.append(nn::ReLU());
  // The result is added to the identity, so the first view is the whole image.
  const nn::Linear& last = layers.append(nn::Linear(kHidden, 6));
  nn::init::zeros_(last.weight);
  nn::init::zeros_(last.bias);
  return layers;
}

// It has no convolution, and so gains from finding a figure in the same place each time.
nn::Sequential make_classifier(std::int64_t pixels, std::int64_t classes) {
  nn::Sequential layers;
  layers.append(nn::Flatten());
  layers.append(nn::Linear(pixels, kHidden));
  layers.append(nn::ReLU());
  layers.append(nn::Linear(kHidden, classes));
  return layers;
}

}  // namespace

SpatialTransformer::SpatialTransformer(std::int64_t side, std::int64_t classes)
    : localization(register_module("localization", make_localization(side))),
      classifier(register_module("classifier", make_classifier(kViewSide * kViewSide, classes))) {}

Tensor SpatialTransformer::locate(const Tensor& images) const {
  const Tensor identity = tessera::tensor({{1.F, 0.F, 0.F}, {0.F, 1.F, 0.F}});
  return identity + reshape(localization.forward(images), {images.size(0), 2, 3});
}

Tensor SpatialTransformer::view(const Tensor& images) const {
  return grid_sample(images,
                     affine_grid(locate(images), {images.size(0), 1, kViewSide, kViewSide}));
}

Tensor SpatialTransformer::forward(const Tensor& images) const {
  return classifier.forward(view(images));
}

}  // namespace stn
