// Tensors by name: what a checkpoint holds, and what `state_dict` gives.
//
//   TensorDict all = add_prefix("encoder.", encoder.state_dict());
//   encoder.load_state_dict(strip_prefix("encoder.", all));

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tessera/core/tensor.h"

namespace tessera {

using TensorDict = std::map<std::string, Tensor, std::less<>>;

// The same tensors, with `prefix` before each key.
TensorDict add_prefix(std::string_view prefix, const TensorDict& tensors);

// The tensors whose keys start with `prefix`, under the rest of their keys.
TensorDict strip_prefix(std::string_view prefix, const TensorDict& tensors);

}  // namespace tessera
