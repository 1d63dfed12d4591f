#include "tessera/diagnostics/internal/arguments.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"

namespace tessera::internal {

std::vector<Tensor> tensors_of(const OperatorCall& call) {
  std::vector<Tensor> tensors;
  const auto add = [&](TensorList list) {
    for (const Tensor& tensor : list) {
      if (tensor.defined() && !is_number(tensor)) tensors.push_back(tensor);
    }
  };
  for (const CallArgument& argument : call.arguments) {
    if (const auto* const one = std::get_if<Tensor>(&argument)) add(*one);
    if (const auto* const list = std::get_if<std::vector<Tensor>>(&argument)) add(*list);
  }
  return tensors;
}

std::string describe(TensorList tensors) {
  std::string text;
  for (const Tensor& tensor : tensors) {
    text += concat(text.empty() ? "" : ", ", tensor.dtype(), tensor.sizes());
  }
  return text;
}

}  // namespace tessera::internal
