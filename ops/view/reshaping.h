// What view and reshape share.

#pragma once

#include <optional>
#include <string_view>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// `shape` with its -1 filled in. Throws, naming the argument, unless it holds as many elements as
// `input`.
DimVector infer_shape(const Tensor& input, IntList shape, std::string_view name);

// The strides under which `shape` has the elements of `input` in the same order, if there are any.
std::optional<DimVector> strides_for_view(const Tensor& input, IntList shape);

}  // namespace tessera::internal
