// A leaky ReLU that learns its slope: one for all channels, or one for each.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/full.h"
#include "tessera/ops/prelu.h"

namespace tessera::nn {

struct PReLUOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t num_parameters = 1;
  double init = 0.25;
};

class PReLU : public Module {
 public:
  explicit PReLU(const PReLUOptions& options = {}) try
      : weight(register_parameter("weight", full({options.num_parameters}, options.init))) {
  } catch (const Error& error) {
    internal::rethrow_from("PReLU", error);
  }

  Tensor forward(const Tensor& input) const { return prelu(input, weight); }

  std::string extra_repr() const override {
    return internal::keyword("num_parameters", weight.numel());
  }

  Tensor& weight;
};

}  // namespace tessera::nn
