#include "tessera/autograd/grad.h"

#include "tessera/autograd/internal/engine.h"
#include "tessera/autograd/internal/geometry.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"

namespace tessera::autograd {

using internal::BackwardRequest;

std::vector<Tensor> grad(TensorList outputs, TensorList inputs, const GradOptions& options) try {
  internal::check(!inputs.empty(), "inputs must not be empty");
  std::vector<Tensor> grads = internal::run_backward({.goal = BackwardRequest::Goal::kReturn,
                                                      .outputs = outputs,
                                                      .gradients = options.grad_outputs,
                                                      .gradient_name = "grad_outputs",
                                                      .inputs = inputs,
                                                      .retain_graph = options.retain_graph,
                                                      .create_graph = options.create_graph});
  for (std::size_t i = 0; i < grads.size(); ++i) {
    if (grads[i].defined()) continue;
    if (options.materialize_grads) {
      grads[i] = internal::with_requires_grad(
          internal::allocate_zeros_like(internal::Geometry(inputs[i])), options.create_graph);
    } else {
      internal::check(options.allow_unused, "the outputs do not depend on inputs[", i,
                      "]; pass {.allow_unused = true} if that is expected");
    }
  }
  return grads;
} catch (const Error& error) {
  internal::rethrow_from("grad", error);
}

void backward(TensorList tensors, const BackwardFromOptions& options) try {
  for (const Tensor& input : options.inputs) {
    if (input.requires_grad()) input.retain_grad();
  }
  internal::run_backward({.goal = BackwardRequest::Goal::kAccumulate,
                          .outputs = tensors,
                          .gradients = options.grad_tensors,
                          .gradient_name = "grad_tensors",
                          .inputs = options.inputs,
                          .retain_graph = options.retain_graph,
                          .create_graph = options.create_graph});
} catch (const Error& error) {
  internal::rethrow_from("backward", error);
}

}  // namespace tessera::autograd
