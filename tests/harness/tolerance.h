// How far a result may be from the exact one.

#pragma once

namespace tessera::harness {

// In epsilons: 2^-23 for float32, 2^-52 for float64, and so on, and 1 for integers. An element may
// be off by
//
//   epsilon * (relative * |its exact value| + absolute * max(1, the largest finite |exact value|))
//
// so `absolute` is for results that come from cancellation, such as sums. NaN and infinities must
// match.
struct Tolerance {
  double relative = 2;
  double absolute = 0;
};

inline constexpr Tolerance kExact = {.relative = 0};

}  // namespace tessera::harness
