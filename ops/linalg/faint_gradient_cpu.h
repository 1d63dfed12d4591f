// The kernels of faint_gradient.h.

#pragma once

#include <cstdint>

namespace tessera::internal {

inline constexpr int kLiftExponent = 48;
inline constexpr double kLift = std::int64_t{1} << kLiftExponent;

// The largest magnitude. An infinity or NaN gives one of those.
template <typename Isa>
float largest_magnitude_cpu(Isa, const float* values, std::int64_t count);

// Multiplies by kLift, without arithmetic on subnormal numbers. No result may overflow.
template <typename Isa>
void lift_cpu(Isa, float* to, const float* from, std::int64_t count);

}  // namespace tessera::internal
