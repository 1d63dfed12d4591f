// What a variance's sum of squares is divided by.

#pragma once

#include <algorithm>
#include <optional>

#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

inline double degrees_of_freedom(const ReducedShape& shape, std::optional<double> correction) {
  return std::max(static_cast<double>(shape.count()) - correction.value_or(1), 0.0);
}

}  // namespace tessera::internal
