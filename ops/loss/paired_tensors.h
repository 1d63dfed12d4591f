// The input and target of a regression loss, brought to one shape.

#pragma once

#include <string_view>

#include "tessera/core/tensor.h"

namespace tessera::internal {

struct PairedTensors {
  Tensor input;
  Tensor target;
};

// Expands both to their common shape. If that changes either, `loss` warns: [n, 1] against [n]
// compares every input with every target, which is seldom what was meant.
PairedTensors pair_up(std::string_view loss, const Tensor& input, const Tensor& target);

}  // namespace tessera::internal
