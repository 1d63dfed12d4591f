// pow(x, y) = exp(y log|x|), with the special cases of C. The exponential multiplies the error of
// its argument by up to 746, so the argument is kept in twice the precision. That also makes the
// result exact whenever it can be, as in 3^5 or 49^0.5.

#pragma once

#include "tessera/core/math/exponential.h"
#include "tessera/core/math/logarithm.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/wide.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// y log(x) for positive finite floats, worked out in double.
template <FloatVector V>
  requires kIsSingle<V>
TESSERA_INLINE Wide<V> wide_y_log_x(V x, V y) {
  const auto half = [](auto x_half, auto y_half) __attribute__((always_inline)) {
    const auto product =
        convert<double>(y_half) * log_from_parts(normal_log_parts(convert<double>(x_half)));
    const auto high = convert<float>(product);
    return Wide{high, convert<float>(product - convert<double>(high))};
  };
  const auto lower = half(lower_half(x), lower_half(y));
  const auto upper = half(upper_half(x), upper_half(y));
  return {concatenate(lower.high, upper.high), concatenate(lower.low, upper.low)};
}

// The same for doubles: the series of logarithm.h, with its first two terms wide.
template <FloatVector V>
  requires(!kIsSingle<V>)
TESSERA_INLINE Wide<V> wide_y_log_x(V x, V y) {
  using W = Wide<V>;
  const W two_thirds = {0x1.5555555555555p-1, 0x1.5555555555555p-55};
  const auto [n, m] = log_parts(x);
  const W s = (m - 1) / exact_sum(V(1), m);
  const W z = s * s;
  const W series = two_thirds + W{z.high * polynomial(z.high, CoefficientsOf<V>::kWideLog), 0};
  const W log_m = W{2 * s.high, 2 * s.low} + s * z * series;
  const W log_x = exact_sum(n * Format<V>::kLn2High, n * Format<V>::kLn2Low) + log_m;
  // Any larger y saturates too, and would overflow in the exact product.
  return log_x * W{clamp(y, -0x1p70, 0x1p70), 0};
}

template <FloatVector V>
TESSERA_INLINE V wide_exp(Wide<V> x) {
  const V high = clamp(x.high, -kExpRange<V>, kExpRange<V>);
  const V n = round(high * kLog2E);
  const V r_high = fma(n, -Format<V>::kLn2High, high);
  const V r_low = fma(n, -Format<V>::kLn2Low, select(high == x.high, x.low, 0));
  const V r = r_high + r_low;
  const auto [leading, lost] = exact_sum(V(1), r_high);
  const V exp_r = leading + fma(r * r, polynomial(r, CoefficientsOf<V>::kExpm1), r_low + lost);
  const V half_n = floor(n * 0.5);  // 2^n itself may be out of range
  return exp_r * power_of_two(half_n) * power_of_two(n - half_n);
}

template <FloatVector V>
TESSERA_INLINE V pow(V x, Like<V> y) {
  const V base = abs(x);
  Wide<V> exponent = wide_y_log_x(base, y);
  if (all((x > 0) & (x < kInfinity) & is_finite(y))) [[likely]]
    return wide_exp(exponent);

  // Where the exponent is infinite or NaN, base - 1 has the sign of the logarithm.
  const auto finite_base = (base > 0) & (base < kInfinity);
  exponent.high = select(finite_base & is_finite(y), exponent.high, (base - 1) * kInfinity * y);
  const V magnitude = wide_exp(exponent);

  const auto integer = trunc(y) == y;
  const auto odd = integer & (2 * trunc(y * 0.5) != y);
  const V result = select(odd, copysign(magnitude, x), magnitude);
  const auto one = (y == 0) | (x == 1) | ((x == -1) & is_inf(y));
  return select(one, 1, select((x < 0) & finite_base & (trunc(y) != y), kNan, result));
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
