#pragma once

#include "tessera/ops/sum.h"

namespace tessera::harness {

// The gradient of the sum of `function` at `x`.
template <typename Function>
Tensor gradient_of(const Function& function, const Tensor& x) {
  const Tensor leaf = x.detach().requires_grad_();
  sum(function(leaf)).backward();
  return leaf.grad();
}

}  // namespace tessera::harness
