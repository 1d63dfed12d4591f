// The inner loop of a depthwise convolution of channels-last images, and of its gradients.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::conv {

struct OffsetPair {
  std::int64_t factor;
  std::int64_t input;
};

// For each pixel p and channel c,
//   output[p * output_stride + c] = addend[c] + the sum over the terms t of
//                                   factors[t.factor + c] * input[t.input + p * input_stride + c].
// The terms are `run` steps of `step` from each of the `starts`.
struct ChannelProduct {
  DType dtype;  // float32 or float64
  std::int64_t channels;
  std::int64_t pixels;
  const OffsetPair* starts;
  std::int64_t start_count;
  std::int64_t run;
  OffsetPair step;
  const void* factors;
  const void* input;
  std::int64_t input_stride;
  const void* addend;  // may be null, or the output
  void* output;
  std::int64_t output_stride;
};

template <typename Isa>
void multiply_cpu(Isa, const ChannelProduct& product);

}  // namespace tessera::internal::conv
