// Normalises each channel over the batch and over space. In evaluation mode it uses the statistics
// that it gathered in training.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/nn/internal/tracking_norm.h"
#include "tessera/ops/add.h"
#include "tessera/ops/batch_norm.h"

namespace tessera {

namespace nn {

struct BatchNormOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double eps = 1e-5;
  // The weight of a batch in the running statistics. With none, all batches weigh the same.
  std::optional<double> momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
  bool bias = true;
};

}  // namespace nn

namespace internal {

template <int kLeastRank, int kMostRank>
class BatchNormModule : public TrackingNorm {
 public:
  explicit BatchNormModule(std::int64_t features, const nn::BatchNormOptions& options = {})
      : TrackingNorm("BatchNorm", features, options) {}

  Tensor forward(const Tensor& input) const {
    check_rank(input, kLeastRank, kMostRank);
    const Tensor count = is_training() ? current(num_batches_tracked) : Tensor();
    const double even_share = count.defined() && !momentum ? 1 / (count.item<double>() + 1) : 0;
    Tensor output = batch_norm(input, current(running_mean), current(running_var),
                               {.weight = weight,
                                .bias = bias,
                                .training = uses_input_statistics(),
                                .momentum = momentum.value_or(even_share),
                                .eps = eps});
    if (count.defined()) add_(count, 1);
    return output;
  }
};

}  // namespace internal

namespace nn {

// For [N, C] or [N, C, W].
class BatchNorm1d : public internal::BatchNormModule<2, 3> {
 public:
  using BatchNormModule::BatchNormModule;
};

// For [N, C, H, W].
class BatchNorm2d : public internal::BatchNormModule<4, 4> {
 public:
  using BatchNormModule::BatchNormModule;
};

// For [N, C, D, H, W].
class BatchNorm3d : public internal::BatchNormModule<5, 5> {
 public:
  using BatchNormModule::BatchNormModule;
};

}  // namespace nn

}  // namespace tessera
