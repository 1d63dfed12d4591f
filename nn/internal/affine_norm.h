// The gain and shift that follow a normalisation.

#pragma once

#include "tessera/core/internal/check.h"
#include "tessera/nn/module.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/fill_.h"

namespace tessera::internal {

class AffineNorm : public nn::Module {
 public:
  // Sets weight to 1 and bias to 0.
  virtual void reset_parameters() const {
    const NoGradGuard no_grad;
    if (weight.defined()) fill_(weight, 1);
    if (bias.defined()) fill_(bias, 0);
  }

  // Either may be undefined.
  Tensor& weight;
  Tensor& bias;

 protected:
  AffineNorm(const char* name, IntList shape, bool has_weight, bool has_bias) try
      : weight(register_parameter("weight", has_weight ? empty(shape) : Tensor())),
        bias(register_parameter("bias", has_weight && has_bias ? empty(shape) : Tensor())) {
    AffineNorm::reset_parameters();
  } catch (const Error& error) {
    rethrow_from(name, error);
  }
};

}  // namespace tessera::internal
