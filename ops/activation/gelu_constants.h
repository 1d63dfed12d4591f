// What gelu's functors and its second derivative have in common.

#pragma once

namespace tessera::internal::functor {

// Beyond this, gelu is exactly x or 0 and its slope 1 or 0, even in double. Clamping x to it where
// it multiplies a vanishing factor keeps 0 * inf out.
inline constexpr double kGeluSaturation = 40;

// The tanh mode is x * sigmoid(v), with v = kGeluLinear x + kGeluCubic x^3. That is the same
// function, since (1 + tanh(u)) / 2 = sigmoid(2u), and it does not cancel for negative x.
inline constexpr double kGeluLinear = 1.5957691216057308;  // 2 sqrt(2 / pi)
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

}  // namespace tessera::internal::functor
