// What BatchNorm and InstanceNorm share: running statistics for each channel.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tessera/nn/internal/affine_norm.h"
#include "tessera/nn/internal/recomputing.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/zeros.h"

namespace tessera::internal {

class TrackingNorm : public AffineNorm {
 public:
  void reset_running_stats() const {
    if (!running_mean.defined()) return;
    fill_(running_mean, 0);
    fill_(running_var, 1);
    fill_(num_batches_tracked, 0);
  }

  void reset_parameters() const override {
    reset_running_stats();
    AffineNorm::reset_parameters();
  }

  std::string extra_repr() const override {
    return repr(num_features, keyword("eps", eps), keyword("momentum", momentum),
                keyword("affine", weight.defined()), keyword("bias", bias.defined()),
                keyword("track_running_stats", running_mean.defined()));
  }

  std::int64_t num_features;
  double eps;
  std::optional<double> momentum;

  // Undefined without `track_running_stats`. Old checkpoints lack the count.
  Tensor& running_mean = register_buffer("running_mean", {});
  Tensor& running_var = register_buffer("running_var", {});
  Tensor& num_batches_tracked = register_buffer("num_batches_tracked", {}, {.required = false});

 protected:
  template <typename Options>
  TrackingNorm(const char* name, std::int64_t features, const Options& options)
      : AffineNorm(name, features, options.affine, options.bias),
        num_features(features),
        eps(options.eps),
        momentum(options.momentum) {
    check(features >= 0, name, ": num_features must not be negative, got ", features);
    if (!options.track_running_stats) return;
    running_mean = zeros({features});
    running_var = ones({features});
    num_batches_tracked = tensor(0);
  }

  void check_rank(const Tensor& input, int least, int most) const {
    if (input.dim() < least || input.dim() > most) {
      fail(name(), ": input must have ", least == most ? "" : concat(least, " or "), most,
           " dimensions, got shape ", input.sizes());
    }
  }

  bool uses_input_statistics() const { return is_training() || !running_mean.defined(); }

  // `statistic`, unless this call must not add to it.
  Tensor current(const Tensor& statistic) const {
    return is_training() && is_recomputing ? Tensor() : statistic;
  }
};

}  // namespace tessera::internal
