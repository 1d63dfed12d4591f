#include "tessera/jit/internal/trace.h"

namespace tessera::internal::jit {

const char* Call::name() const {
  switch (kind) {
    case Kind::kAllocate:
      return "empty";
    case Kind::kAlias:
      return "alias";
    case Kind::kCopy:
      return "copy_";
    case Kind::kFill:
      return "fill_";
    default:
      return op->name;
  }
}

std::vector<PointwiseArgument> pointwise_arguments(const Call& call, TensorList inputs) {
  std::vector<PointwiseArgument> arguments;
  const Tensor* next = inputs.begin();
  for (const Argument& argument : call.arguments) {
    if (const auto* const number = std::get_if<Scalar>(&argument)) {
      arguments.emplace_back(*number);
    } else {
      arguments.emplace_back(*next++);
    }
  }
  return arguments;
}

}  // namespace tessera::internal::jit
