// From a picture to the input of the network.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/examples/resnet/config.h"

namespace resnet {

// Resizes uint8 [height, width, 3], cuts out the middle and normalises it: [1, 3, side, side].
tessera::Tensor preprocess(const tessera::Tensor& pixels, const Config& config);

}  // namespace resnet
