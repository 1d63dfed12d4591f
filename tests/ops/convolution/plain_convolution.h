// Convolutions and their gradients by the definition, one product at a time.

#pragma once

#include <cstdint>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// Each list has one value per spatial dimension.
struct ConvSettings {
  bool transposed = false;
  Ints stride;
  Ints padding;      // before the first element
  Ints far_padding;  // after the last; output_padding makes that of a transposed one smaller
  Ints dilation;
  std::int64_t groups = 1;
};

struct ConvGradients {
  Array input;
  Array weight;
  Array bias;
};

// The inputs are batched, and `bias` is [C_out].
Array plain_convolution(const Array& input, const Array& weight, const Array& bias,
                        const ConvSettings& settings);
ConvGradients plain_gradients(const Array& input, const Array& weight, const Array& grad_output,
                              const ConvSettings& settings);

}  // namespace tessera::harness
