// What a recurrent cell carries from step to step.

#pragma once

#include "tessera/core/tensor.h"

namespace tessera::models {

struct State {
  Tensor h;
  Tensor c;
};

}  // namespace tessera::models
