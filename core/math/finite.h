// Scanning a matrix for infinities and NaN. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename T>
bool all_finite(const T* data, std::int64_t rows, std::int64_t stride, std::int64_t cols) {
  using V = Vec<T>;
  typename V::Mask found = {};
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* const values = data + row * stride;
    std::int64_t i = 0;
    for (; i + V::kLanes <= cols; i += V::kLanes) found = found | is_nan(V::load(values + i) * 0);
    if (i < cols) found = found | is_nan(V::load(values + i, cols - i) * 0);
  }
  return !any(found);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
