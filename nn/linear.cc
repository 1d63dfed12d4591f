#include "tessera/nn/linear.h"

#include "tessera/nn/internal/fan_in_uniform.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/linear.h"

namespace tessera::nn {

using internal::keyword;

Linear::Linear(std::int64_t in_features, std::int64_t out_features,
               const LinearOptions& options) try
    : weight(register_parameter("weight", empty({out_features, in_features}))),
      bias(register_parameter("bias", options.bias ? empty({out_features}) : Tensor())) {
  reset_parameters();
} catch (const Error& error) {
  internal::rethrow_from("Linear", error);
}

Tensor Linear::forward(const Tensor& input) const { return linear(input, weight, bias); }

void Linear::reset_parameters() const { internal::fan_in_uniform_({weight, bias}, weight.size(1)); }

std::string Linear::extra_repr() const {
  return internal::repr(keyword("in_features", weight.size(1)),
                        keyword("out_features", weight.size(0)), keyword("bias", bias.defined()));
}

}  // namespace tessera::nn
