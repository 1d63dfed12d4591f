// adaptive_avg_pool1d as a module.

#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/adaptive_avg_pool1d.h"

namespace tessera::nn {

class AdaptiveAvgPool1d : public Module {
 public:
  explicit AdaptiveAvgPool1d(List<std::int64_t> value) : output_size(std::move(value)) {}

  Tensor forward(const Tensor& input) const { return adaptive_avg_pool1d(input, output_size); }

  std::string extra_repr() const override { return internal::keyword("output_size", output_size); }

  List<std::int64_t> output_size;
};

}  // namespace tessera::nn
