// One product for a weight's gradient at many time steps.
//
// A step has a few rows, so its product reads and writes the whole gradient for little arithmetic.
// The rows of several steps are therefore copied side by side, and multiplied together.

#pragma once

#include "tessera/ops/linalg/product.h"

namespace tessera::internal {

// Takes over `total += input^T @ gradient`, if `total` is a sum on loan or its transpose (see
// autograd/internal/postponed.h) and waiting pays. Otherwise it does nothing and returns false.
bool pool_product(const Matrices& total, const Matrices& input, const Matrices& gradient);

}  // namespace tessera::internal
