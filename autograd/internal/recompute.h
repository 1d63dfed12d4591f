// Parts of a graph that compute their saved tensors again instead of keeping them.

#pragma once

#include <functional>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal {

using Computation = std::function<std::vector<Tensor>(TensorList inputs)>;

// Returns `first(inputs)`, and drops what the nodes behind it saved. When backward needs one of
// them, `again(inputs)` must record the same nodes, whose saved tensors then stand in.
std::vector<Tensor> run_unsaved(const Computation& first, Computation again, TensorList inputs);

}  // namespace tessera::internal
