// The terms of poisson_nll_loss, rate - target * log(rate), and their gradients. `full` adds
// Stirling's approximation of log(target!) where the target is above 1:
//
//   target * (log(target) - 1) + log(2 pi target) / 2

#pragma once

#include "tessera/ops/loss/products.h"

namespace tessera::internal::functor {

struct PoissonNll {
  static constexpr int kCost = 6;

  template <typename V>
  TESSERA_INLINE V operator()(V input, V target, bool log_input, bool full, V eps) const {
    constexpr double kLogTwoPi = 1.8378770664093453;
    // Halves, since either part may overflow where their difference does not.
    V half_rate = log_input ? exp_times(input, V(0.5)) : 0.5 * input;
    V log_rate = log_input ? input : log(input + eps);
    if (full) {  // joins the two multiples of the target, which are large and nearly cancel
      const V log_target = log(max(V(1), target));
      half_rate += select(target > 1, 0.25 * (log_target + kLogTwoPi), 0);
      log_rate = select(target > 1, (log_rate - log_target) + 1, log_rate);
    }
    const V half = fma(-0.5 * target, log_rate, half_rate);
    if (!any(is_nan(half))) [[likely]] {
      return 2 * half;
    }
    // The rate outgrows any multiple of its logarithm, and a count of zero takes none of it.
    const auto rate_alone =
        ((half_rate == math::kInfinity) & is_finite(target)) | ((target == 0) & is_inf(log_rate));
    return 2 * select(rate_alone, half_rate, half);
  }
};

struct PoissonNllBackward {
  static constexpr int kCost = 4;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, bool log_input, bool full, V eps,
                              bool by_target) const {
    if (by_target) {
      V slope = -(log_input ? input : log(input + eps));
      if (full) slope += select(target > 1, log(max(V(1), target)) + 0.5 / target, 0);
      return absorbing_product(grad, slope);
    }
    if (log_input) return exp_times(input, grad) - grad * target;
    const V rate = input + eps;
    const V ratio = select(target == 0, 0, target / rate);
    const V gradient = absorbing_product(grad, 1 - ratio);
    if (!any(is_inf(ratio))) [[likely]] {
      return gradient;
    }
    return select(is_inf(ratio) & (rate != 0), grad * -target / rate, gradient);
  }
};

}  // namespace tessera::internal::functor
