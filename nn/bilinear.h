// y[k] = input1 @ weight[k] @ input2 + bias[k], over the last dimensions.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/fan_in_uniform.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/bilinear.h"
#include "tessera/ops/empty.h"

namespace tessera::nn {

struct BilinearOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  bool bias = true;
};

class Bilinear : public Module {
 public:
  Bilinear(std::int64_t in1_features, std::int64_t in2_features, std::int64_t out_features,
           const BilinearOptions& options = {}) try
      : weight(register_parameter("weight", empty({out_features, in1_features, in2_features}))),
        bias(register_parameter("bias", options.bias ? empty({out_features}) : Tensor())) {
    reset_parameters();
  } catch (const Error& error) {
    internal::rethrow_from("Bilinear", error);
  }

  Tensor forward(const Tensor& input1, const Tensor& input2) const {
    return bilinear(input1, input2, weight, bias);
  }

  void reset_parameters() const { internal::fan_in_uniform_({weight, bias}, weight.size(1)); }

  std::string extra_repr() const override {
    using internal::keyword;
    return internal::repr(keyword("in1_features", weight.size(1)),
                          keyword("in2_features", weight.size(2)),
                          keyword("out_features", weight.size(0)), keyword("bias", bias.defined()));
  }

  Tensor& weight;  // [out_features, in1_features, in2_features]
  Tensor& bias;    // [out_features], or undefined
};

}  // namespace tessera::nn
