// Normalises each sample's groups of channels, and then scales and shifts each channel.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/affine_norm.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/group_norm.h"

namespace tessera::nn {

struct GroupNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double eps = 1e-5;
  bool affine = true;
  bool bias = true;
};

class GroupNorm : public internal::AffineNorm {
 public:
  GroupNorm(std::int64_t groups, std::int64_t channels, const GroupNormOptions& options = {})
      : AffineNorm("GroupNorm", channels, options.affine, options.bias),
        num_groups(groups),
        num_channels(channels),
        eps(options.eps) {
    internal::check(groups > 0 && channels % groups == 0,
                    "GroupNorm: num_groups must be positive and divide the ", channels,
                    " channels, got ", groups);
  }

  Tensor forward(const Tensor& input) const {
    return group_norm(input, num_groups, {.weight = weight, .bias = bias, .eps = eps});
  }

  std::string extra_repr() const override {
    using internal::keyword;
    return internal::repr(num_groups, num_channels, keyword("eps", eps),
                          keyword("affine", weight.defined()), keyword("bias", bias.defined()));
  }

  std::int64_t num_groups;
  std::int64_t num_channels;
  double eps;
};

}  // namespace tessera::nn
