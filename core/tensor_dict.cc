#include "tessera/core/tensor_dict.h"

namespace tessera {

TensorDict add_prefix(std::string_view prefix, const TensorDict& tensors) {
  TensorDict result;
  for (const auto& [key, tensor] : tensors) result.emplace(std::string(prefix) + key, tensor);
  return result;
}

TensorDict strip_prefix(std::string_view prefix, const TensorDict& tensors) {
  TensorDict result;
  for (const auto& [key, tensor] : tensors) {
    if (key.starts_with(prefix)) result.emplace(key.substr(prefix.size()), tensor);
  }
  return result;
}

}  // namespace tessera
