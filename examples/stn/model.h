// A spatial transformer network (Jaderberg, Simonyan, Zisserman and Kavukcuoglu, 2015).
//
// One network says where in an image to look, and another classifies what is seen there. Sampling
// is differentiable, so the labels alone train both.

#pragma once

#include <cstdint>

#include "tessera/nn/sequential.h"

namespace stn {

namespace nn = tessera::nn;
using tessera::Tensor;

struct SpatialTransformer : nn::Module {
  static constexpr std::int64_t kViewSide = 12;

  // For grey images [N, 1, side, side].
  SpatialTransformer(std::int64_t side, std::int64_t classes);

  // [N, 2, 3], from the normalised coordinates of each view to those of its image.
  Tensor locate(const Tensor& images) const;

  // What the classifier sees: [N, 1, kViewSide, kViewSide].
  Tensor view(const Tensor& images) const;

  // The logits, [N, classes].
  Tensor forward(const Tensor& images) const;

  nn::Sequential& localization;
  nn::Sequential& classifier;
};

}  // namespace stn
