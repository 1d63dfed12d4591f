// log_softmax as a module.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/log_softmax.h"

namespace tessera::nn {

class LogSoftmax : public Module {
 public:
  explicit LogSoftmax(std::int64_t value) : dim(value) {}

  Tensor forward(const Tensor& input) const { return log_softmax(input, dim); }

  std::string extra_repr() const override { return internal::keyword("dim", dim); }

  std::int64_t dim;
};

}  // namespace tessera::nn
