// The terms of mse_loss, and their gradients.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct SquaredError {
  template <typename V>
  TESSERA_INLINE V operator()(V input, V target) const {
    const V error = input - target;
    return error * error;
  }
};

struct SquaredErrorBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V scale) const {
    return (input - target) * (grad * (2 * scale));
  }
};

// A term with weight zero is zero, whatever its error.
struct WeightedSquaredError {
  template <typename V>
  TESSERA_INLINE V operator()(V input, V target, V weight) const {
    const V error = input - target;
    return select(weight == 0, 0, error * weight * error);
  }
};

struct WeightedSquaredErrorBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V input, V target, V weight, V scale) const {
    return select(weight == 0, 0, SquaredErrorBackward{}(grad * weight, input, target, scale));
  }
};

}  // namespace tessera::internal::functor
