// A grey image with transparency.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/affine.h"

namespace alignment {

inline Size size_of(const tessera::Tensor& image) {
  return {.width = image.size(3), .height = image.size(2)};
}

struct Image {
  Size size() const { return size_of(brightness); }

  // [1, 1, height, width], from 0 to 1. It is multiplied by the opacity already, so that what is
  // transparent does not seep into its neighbours when the image is resized.
  tessera::Tensor brightness;

  // The same shape, or a single pixel that stands for all.
  tessera::Tensor opacity = tessera::tensor({{{{1.F}}}});
};

}  // namespace alignment
