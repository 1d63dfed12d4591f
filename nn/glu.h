// glu as a module.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/glu.h"

namespace tessera::nn {

class GLU : public Module {
 public:
  explicit GLU(std::int64_t value = -1) : dim(value) {}

  Tensor forward(const Tensor& input) const { return glu(input, dim); }

  std::string extra_repr() const override { return internal::keyword("dim", dim); }

  std::int64_t dim;
};

}  // namespace tessera::nn
