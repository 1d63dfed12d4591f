// Where a module keeps one tensor.

#pragma once

#include <string>

#include "tessera/nn/module.h"

namespace tessera::nn {

struct Module::Slot {
  std::string name;
  Tensor tensor;
  Kind kind;
  RegisterBufferOptions options = {};
};

struct Module::NamedSlot {
  std::string path;
  Slot* slot;
};

}  // namespace tessera::nn
