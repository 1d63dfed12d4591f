// Runs a function once and writes down what it does.
//
// An operator with a mapping is one step, whatever it calls. Any other composite is the steps of
// its parts. Any other kernel is a step too, which is refused only if an output needs it.

#pragma once

#include "tessera/core/tensor_dict.h"
#include "tessera/jit/onnx/internal/callable.h"
#include "tessera/jit/onnx/internal/trace.h"

namespace tessera::internal::onnx {

// The function did what no trace can hold. Any other exception is the function's own.
class Untraceable : public Error {
 public:
  using Error::Error;
};

// The function may write to `inputs`, which share no memory. `weight_names` is for messages.
Trace record(const Function& function, TensorList inputs, const TensorDict& weight_names);

// Empty if it has none.
std::string name_of_weight(const Tensor& weight, const TensorDict& weight_names);

}  // namespace tessera::internal::onnx
