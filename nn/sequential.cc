#include "tessera/nn/sequential.h"

#include "tessera/core/internal/check.h"
#include "tessera/nn/internal/position.h"

namespace tessera::nn {

Tensor Sequential::forward(const Tensor& input) const {
  Tensor value = input;
  for (const Step& step : steps_) value = step.forward(*step.layer, value);
  return value;
}

Module& Sequential::layer_at(std::int64_t index) const {
  return *steps_[internal::position_in("Sequential", index, size())].layer;
}

void Sequential::fail_type(std::int64_t index) const {
  internal::fail("Sequential: layer ", index, " is a ", layer_at(index).name(),
                 ", not the type that was asked for");
}

}  // namespace tessera::nn
