// Gradients as values, and backward from several tensors at once.
//
//   Tensor slope = autograd::grad(sum(sin(x)), x, {.create_graph = true})[0];
//   Tensor curvature = autograd::grad(sum(slope), x)[0];
//
// Backward runs on the calling thread. Several threads may run graphs at once, which may share
// leaves.

#pragma once

#include <optional>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::autograd {

struct GradOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // One gradient per output. It may be left out, or undefined, for an output of one element.
  List<Tensor> grad_outputs = {};
  // Keep the saved tensors, for another pass over the same graph. Defaults to `create_graph`.
  std::optional<bool> retain_graph = std::nullopt;
  // Record the backward pass itself, so that the gradients can be differentiated.
  bool create_graph = false;
  // Return an undefined tensor for an input that the outputs do not depend on, rather than throw.
  bool allow_unused = false;
  // Return zeros for such an input.
  bool materialize_grads = false;
};

// The gradient of the sum of `outputs` with respect to each of `inputs`. Only what leads to those
// is computed, and no `grad()` changes.
std::vector<Tensor> grad(TensorList outputs, TensorList inputs, const GradOptions& options = {});

struct BackwardFromOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // These three are as in GradOptions.
  List<Tensor> grad_tensors = {};
  std::optional<bool> retain_graph = std::nullopt;
  bool create_graph = false;
  // The tensors whose `grad()` is added to. By default, every leaf that is reached.
  List<Tensor> inputs = {};
};

// Tensor::backward for several tensors, in one pass.
void backward(TensorList tensors, const BackwardFromOptions& options = {});

}  // namespace tessera::autograd
