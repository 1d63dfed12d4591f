// PyTorch's bounds that keep binary_cross_entropy finite at probabilities of 0 and 1.

#pragma once

namespace tessera::internal::functor {

// On -log(p) and -log(1 - p).
inline constexpr double kMaxSurprise = 100;

// On p (1 - p), which the gradient divides by. It is this float in float64 too.
inline constexpr double kMinVariance = 1e-12F;

}  // namespace tessera::internal::functor
