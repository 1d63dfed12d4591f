// The terms of kl_div, p * (log(p) - input), and their gradients. The probability p is the target,
// or its exponential. It acts as a weight: where it is zero, so is the term, whatever the input.

#pragma once

#include "tessera/ops/loss/products.h"

namespace tessera::internal::functor {

struct RelativeEntropy {
  static constexpr int kCost = 5;

  template <typename V>
  TESSERA_INLINE V operator()(V input, V target, bool log_target) const {
    if (log_target) return select(target == -math::kInfinity, 0, exp_times(target, target - input));
    // One-hot targets are common, and log is slower at zero.
    return select(target == 0, 0, target * (log(select(target == 0, 1, target)) - input));
  }
};

struct RelativeEntropyBackward {
  static constexpr int kCost = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, bool log_target, bool by_target) const {
    if (!by_target) return log_target ? exp_times(target, -grad) : absorbing_product(target, -grad);
    if (!log_target) return absorbing_product(grad, (log(target) - input) + 1);
    return select(target == -math::kInfinity, 0,
                  exp_times(target, absorbing_product(grad, (target - input) + 1)));
  }
};

}  // namespace tessera::internal::functor
