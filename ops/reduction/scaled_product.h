// Products whose exponents are kept apart, so that nothing overflows or underflows on the way.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// The product along `dim`, which is wrapped, or of everything. `input` is a dense bfloat16,
// float32 or float64 tensor with elements. The result is contiguous, with these `sizes` and this
// `dtype`.
Tensor scaled_product(const Tensor& input, std::optional<std::int64_t> dim, IntList sizes,
                      DType dtype);

// The distance between the lines along `dim`, if they are the rows of a matrix with gaps. Such an
// `input` need not be dense.
std::optional<std::int64_t> padded_row_pitch(const Tensor& input, std::int64_t dim);

}  // namespace tessera::internal
