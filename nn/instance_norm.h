// Normalises each channel of each sample over space.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/nn/internal/tracking_norm.h"
#include "tessera/ops/instance_norm.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera {

namespace nn {

struct InstanceNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;
  bool bias = true;
};

}  // namespace nn

namespace internal {

template <int kLeastRank, int kMostRank>
class InstanceNormModule : public TrackingNorm {
 public:
  explicit InstanceNormModule(std::int64_t features, const nn::InstanceNormOptions& options = {})
      : TrackingNorm("InstanceNorm", features, options) {}

  Tensor forward(const Tensor& input) const {
    check_rank(input, kLeastRank, kMostRank);
    if (input.dim() == kLeastRank) return squeeze(forward(unsqueeze(input, 0)), 0);
    return instance_norm(input, {.running_mean = current(running_mean),
                                 .running_var = current(running_var),
                                 .weight = weight,
                                 .bias = bias,
                                 .use_input_stats = uses_input_statistics(),
                                 .momentum = momentum.value_or(0),
                                 .eps = eps});
  }
};

}  // namespace internal

namespace nn {

// For [N, C, W] or [C, W].
class InstanceNorm1d : public internal::InstanceNormModule<2, 3> {
 public:
  using InstanceNormModule::InstanceNormModule;
};

// For [N, C, H, W] or [C, H, W].
class InstanceNorm2d : public internal::InstanceNormModule<3, 4> {
 public:
  using InstanceNormModule::InstanceNormModule;
};

// For [N, C, D, H, W] or [C, D, H, W].
class InstanceNorm3d : public internal::InstanceNormModule<4, 5> {
 public:
  using InstanceNormModule::InstanceNormModule;
};

}  // namespace nn

}  // namespace tessera
