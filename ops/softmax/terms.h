// The arithmetic on single elements of softmax, its gradients and the cross entropy.

#pragma once

#include "tessera/core/math/elementary.h"

namespace tessera::internal::functor {

// x - largest, which is zero for the largest element even if that is infinite.
template <typename V>
TESSERA_INLINE V below_largest(V x, V largest) {
  return select(x == largest, 0, x - largest);
}

// weight * x, which is zero for a weight of zero whatever x is.
template <typename V>
TESSERA_INLINE V weigh(V weight, V x) {
  return select(weight == 0, 0, weight * x);
}

// `total` is the sum of exp(below_largest(x, largest)) over a line. This makes it NaN where the
// softmax has no limit: if several elements are inf, or all are -inf.
template <typename V>
TESSERA_INLINE V checked_total(V total, V largest) {
  const auto undefined = (largest == -math::kInfinity) | (is_inf(largest) & (total > 1));
  return select(undefined, math::kNan, total);
}

// The same, but infinite if all are -inf, so that dividing by it gives zeros.
template <typename V>
TESSERA_INLINE V safe_total(V total, V largest) {
  const auto masked = (largest == -math::kInfinity) & !is_nan(total);
  return select(masked, math::kInfinity, checked_total(total, largest));
}

template <typename V>
TESSERA_INLINE V log_probability(V x, V largest, V log_total) {
  return below_largest(x, largest) - log_total;
}

// `mean` is the sum of y * grad over the line. Their difference could overflow, so it comes last.
template <typename V>
TESSERA_INLINE V softmax_gradient(V grad, V y, V mean) {
  return select(y == 0, 0, y * grad - y * mean);
}

// `total` is the sum of `grad` over the line.
template <typename V>
TESSERA_INLINE V log_softmax_gradient(V grad, V y, V total) {
  return grad - weigh(exp_nonpositive(y), total);
}

}  // namespace tessera::internal::functor
