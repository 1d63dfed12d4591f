// Normalises over the last dimensions, and then scales and shifts each element.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/affine_norm.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/layer_norm.h"

namespace tessera::nn {

struct LayerNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

class LayerNorm : public internal::AffineNorm {
 public:
  explicit LayerNorm(IntList shape, const LayerNormOptions& options = {})
      : AffineNorm("LayerNorm", shape, options.elementwise_affine, options.bias),
        normalized_shape(shape),
        eps(options.eps) {}

  Tensor forward(const Tensor& input) const {
    return layer_norm(input, normalized_shape, {.weight = weight, .bias = bias, .eps = eps});
  }

  std::string extra_repr() const override {
    using internal::keyword;
    return internal::repr(internal::python_tuple(normalized_shape), keyword("eps", eps),
                          keyword("elementwise_affine", weight.defined()),
                          keyword("bias", bias.defined()));
  }

  List<std::int64_t> normalized_shape;
  double eps;
};

}  // namespace tessera::nn
