// Resizing a few signals. A table, and its transpose even more, would take longer to make than to
// apply so few times, so these compute each weight where it is used.
//
// `source` is [N, C, map.source_size] and `target` is [N, C, map.target_size], with any strides.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::resize {

// Each writes all of its first argument, or returns false if a table is the better way.
bool resize_few_signals(const Tensor& target, const Tensor& source, const AxisMap& map);
bool adjoint_of_few_signals(const Tensor& source, const Tensor& target, const AxisMap& map);

}  // namespace tessera::internal::resize
