// softmax as a module.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/softmax.h"

namespace tessera::nn {

class Softmax : public Module {
 public:
  explicit Softmax(std::int64_t value) : dim(value) {}

  Tensor forward(const Tensor& input) const { return softmax(input, dim); }

  std::string extra_repr() const override { return internal::keyword("dim", dim); }

  std::int64_t dim;
};

}  // namespace tessera::nn
