// Decides whether a convolution goes to the library's own matrix product.

#pragma once

#include "tessera/cuda/kernels/convolution/call.h"

namespace tessera::internal::cuda::convolution {

// About 10 us of work for an H100. Below that the way to a launch counts most, and cuDNN's is
// longer.
inline constexpr double kFewMultiplications = 1 << 28;

// Takes a float32 convolution if it wins a race against cuDNN, or where there is none, if it is
// small. Otherwise returns false, with the result unspecified.
[[nodiscard]] bool try_product(const Call& call, double few_multiplications = kFewMultiplications);

}  // namespace tessera::internal::cuda::convolution
