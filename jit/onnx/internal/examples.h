// Further examples of an input, made of its own elements, so that token ids stay valid ones.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal::onnx {

// A contiguous copy that is cropped or tiled to `sizes`. No dimension grows from size 0.
Tensor resized(const Tensor& example, IntList sizes);

// A contiguous tensor of the same shape, with elements drawn from `example` at random.
Tensor resampled(const Tensor& example, std::uint64_t seed);

}  // namespace tessera::internal::onnx
