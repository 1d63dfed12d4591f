// The checks that every kind of dropout makes.

#pragma once

#include "tessera/core/internal/check.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/random/coins.h"

namespace tessera::internal {

inline void check_dropout(const Tensor& input, double p) {
  check_probability(p);
  check(input.is_floating_point(), "input must be floating-point, got ", input.dtype());
}

// A call that drops nothing takes any dtype, and nothing from the generator.
inline bool drops_anything(const Tensor& input, double p, bool training) {
  check_probability(p);
  if (!training || p == 0) return false;
  check_dropout(input, p);
  return true;
}

}  // namespace tessera::internal
