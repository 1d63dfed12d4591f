// The tensors among a call's arguments.

#pragma once

#include <string>
#include <vector>

#include "tessera/ops/wrapper/listener.h"

namespace tessera::internal {

// Those that are defined, and do not stand for a C++ number.
std::vector<Tensor> tensors_of(const OperatorCall& call);

// "float32[8, 3], int64[8]"
std::string describe(TensorList tensors);

}  // namespace tessera::internal
