// What a derivative formula sees while the engine runs it.

#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "tessera/autograd/internal/geometry.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

struct Node;

// Where the gradient of one input goes. `sum` is null if nobody wants it.
struct GradientSink {
  Tensor* sum = nullptr;
  const Geometry* geometry = nullptr;
};

// Inputs and outputs are those of the forward operator.
class BackwardStep {
 public:
  BackwardStep(Node& node, Tensor* grads, ListRef<GradientSink> sinks)
      : node_(node), grads_(grads), sinks_(sinks) {}

  // Undefined for an unused output; at least one is defined.
  Tensor& grad(std::size_t output) const { return grads_[output]; }

  bool needs(std::size_t input) const { return sinks_[input].sum != nullptr; }
  bool needs_from(std::size_t first_input) const;  // any of a list

  // A tensor that was saved, with its history if this pass is being recorded.
  Tensor saved(std::size_t slot) const;
  std::vector<Tensor> saved_from(std::size_t first_slot) const;

  // Adds to the gradient of `input`, after summing to its shape and converting to its dtype. An
  // undefined gradient, or one that is not needed, is dropped.
  void give(std::size_t input, Tensor gradient) const;
  void give_from(std::size_t first_input, std::vector<Tensor> gradients) const;

  // A tensor shaped like `input` to add into and then `give`: its gradient so far, or else zeros.
  Tensor take_buffer(std::size_t input) const;

  // Whether `take_buffer` would cost nothing.
  bool has_buffer(std::size_t input) const;

  Node& node() const { return node_; }
  ListRef<GradientSink> sinks() const { return sinks_; }

 private:
  Node& node_;
  Tensor* grads_;
  ListRef<GradientSink> sinks_;
};

using Formula = std::function<void(const BackwardStep& step)>;

// Whether the engine may overwrite or keep `gradient`: no graph is being recorded, nothing else can
// reach its elements, and they fill their memory.
bool claim(const Tensor& gradient);

}  // namespace tessera::internal
