// The check that every operator which cuts along a dimension starts with.

#pragma once

#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// `dim` in [0, input.dim()).
inline std::int64_t dim_to_cut(const Tensor& input, std::int64_t dim) {
  check(input.dim() > 0, "input must have at least one dimension, got a 0-dimensional tensor");
  return wrap_dim(dim, input.dim());
}

}  // namespace tessera::internal
