// Where the largest or smallest element of each line is: the first of them, or the first NaN.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/tensor.h"
#include "tessera/ops/reduction/extremes.h"

namespace tessera::internal {

struct Located {
  Tensor values;
  Tensor indices;
};

// The lines run along `dim`. Without one, the flattened input is a single line. Throws if the lines
// are empty.
Located locate_extremes(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                        Extreme which);

// The same, for a caller that has no use for the values.
Tensor indices_of_extremes(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                           Extreme which);

}  // namespace tessera::internal
