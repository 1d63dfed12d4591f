// y = x @ weight^T + bias, over the last dimension.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/module.h"

namespace tessera::nn {

struct LinearOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  bool bias = true;
};

class Linear : public Module {
 public:
  Linear(std::int64_t in_features, std::int64_t out_features, const LinearOptions& options = {});

  Tensor forward(const Tensor& input) const;

  // Draws weight and bias uniformly from ±1 / sqrt(in_features).
  void reset_parameters() const;

  std::string extra_repr() const override;

  Tensor& weight;  // [out_features, in_features]
  Tensor& bias;    // [out_features], or undefined
};

}  // namespace tessera::nn
