// Divides by the root mean square over the last dimensions, and then scales each element.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tessera/nn/internal/affine_norm.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/rms_norm.h"

namespace tessera::nn {

struct RMSNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::optional<double> eps = std::nullopt;  // by default as in rms_norm
  bool elementwise_affine = true;
};

class RMSNorm : public internal::AffineNorm {
 public:
  explicit RMSNorm(IntList shape, const RMSNormOptions& options = {})
      : AffineNorm("RMSNorm", shape, options.elementwise_affine, /*has_bias=*/false),
        normalized_shape(shape),
        eps(options.eps) {}

  Tensor forward(const Tensor& input) const {
    return rms_norm(input, normalized_shape, {.weight = weight, .eps = eps});
  }

  std::string extra_repr() const override {
    using internal::keyword;
    return internal::repr(internal::python_tuple(normalized_shape), keyword("eps", eps),
                          keyword("elementwise_affine", weight.defined()));
  }

  List<std::int64_t> normalized_shape;
  std::optional<double> eps;
};

}  // namespace tessera::nn
