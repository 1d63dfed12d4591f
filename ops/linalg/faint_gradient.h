// Gradients that have faded to subnormal numbers, as they do on the way back through a long
// sequence. Many processors take a hundred times as long to multiply those.
//
// So a product takes such a gradient times a power of two, and divides its sums by that again.
// No bit changes, except that terms which would have underflowed keep their digits.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/ops/linalg/faint_gradient_cpu.h"

namespace tessera::internal {

// `gradient` times kLift, if that is likely to speed up its product with `other`, and no sum of
// that can overflow. Otherwise an undefined tensor. Each element takes part in `uses` terms.
Tensor lifted_if_faint(const Tensor& gradient, const Tensor& other, std::int64_t uses);

// A gradient that is to be multiplied by `other`, and the factor of that product.
struct IncomingGradient {
  IncomingGradient(const Tensor& gradient, const Tensor& other, std::int64_t uses, Scalar factor)
      : lifted(factor == 1 ? lifted_if_faint(gradient, other, uses) : Tensor()),
        grad(lifted.defined() ? lifted : gradient),
        alpha(lifted.defined() ? Scalar(1 / kLift) : factor) {}

  Tensor lifted;
  const Tensor& grad;
  Scalar alpha;
};

}  // namespace tessera::internal
