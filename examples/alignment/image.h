// A grey image with transparency.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/affine.h"

namespace alignment {

struct Image {
  Size size() const { return {.width = brightness.size(3), .height = brightness.size(2)}; }

  // [1, 1, height, width], from 0 to 1. It is multiplied by the opacity already, so that what is
  // transparent does not seep into its neighbours when the image is resized.
  tessera::Tensor brightness;

  // The same shape, or a single pixel that stands for all.
  tessera::Tensor opacity = tessera::tensor({{{{1.F}}}});
};

}  // namespace alignment
