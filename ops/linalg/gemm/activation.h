// A pointwise function that a product applies to its result, while that is in the first-level
// cache.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal {

struct ProductActivation {
  // In place, on rows that are arrays of the kernel's dtype.
  void apply(const StridedMatrix& block, std::int64_t rows, std::int64_t cols) const;

  RowKernel kernel;  // of one value, and perhaps a choice
  std::int64_t choice = 0;
};

}  // namespace tessera::internal
