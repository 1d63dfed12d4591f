// Element-wise kernels that also depend on each element's row-major position.

#pragma once

#include <cstdint>

#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// Fills `to` with `transform(first, const T* input, T* output, count)`, where T is float or double.
// `from` is contiguous and floating-point. It has as many elements as `to`, and may be `to`.
template <typename Transform>
void transform_tiles(const Tensor& to, const Tensor& from, std::int64_t grain,
                     const Transform& transform) {
  const DType dtype = compute_dtype(from.dtype());
  generate_elements(to, dtype, grain, [&](void* output, std::int64_t first, std::int64_t count) {
    const void* input = static_cast<const char*>(from.data_ptr()) + first * from.element_size();
    if (from.dtype() != dtype) {
      convert_row(output, dtype, input, from.dtype(), count);
      input = output;
    }
    if (dtype == DType::kFloat64) {
      transform(first, static_cast<const double*>(input), static_cast<double*>(output), count);
    } else {
      transform(first, static_cast<const float*>(input), static_cast<float*>(output), count);
    }
  });
}

}  // namespace tessera::internal
