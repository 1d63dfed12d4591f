// What the functions of nn/init.h share.

#pragma once

#include "tessera/core/internal/check.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// Runs `fill` with gradients off and returns `tensor`. Errors carry `name`.
template <typename Fill>
Tensor initialise(const char* name, const Tensor& tensor, const Fill& fill) try {
  const NoGradGuard no_grad;
  fill();
  return tensor;
} catch (const Error& error) {
  rethrow_from(name, error);
}

inline void check_is_weight(const Tensor& tensor) {
  check(tensor.dim() >= 2 && tensor.is_floating_point(),
        "tensor must be floating-point and have at least 2 dimensions, got ", tensor.dtype(),
        " of shape ", tensor.sizes());
}

}  // namespace tessera::internal
