// Running a graph backward.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal {

struct BackwardRequest {
  enum class Goal : std::uint8_t {
    kAccumulate,  // add to `grad()` of `inputs`, or of every leaf if there are none
    kReturn,      // return the gradients of `inputs`
  };

  Goal goal;
  TensorList outputs;
  TensorList gradients;            // none, or one for each output
  std::string_view gradient_name;  // what the caller calls those
  TensorList inputs;
  std::optional<bool> retain_graph;
  bool create_graph;
};

// For kReturn, one gradient for each input, undefined where none arrived. If a saved tensor has
// been freed or changed, throws before any `grad()` changes.
std::vector<Tensor> run_backward(const BackwardRequest& request);

}  // namespace tessera::internal
