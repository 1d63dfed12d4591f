// Adam and AdamW, as in torch.optim. Adam adds its weight decay to the gradient; AdamW shrinks the
// parameter itself.

#pragma once

#include <array>

#include "tessera/nn/optim/internal/grouped_optimizer.h"

namespace tessera::optim {

struct AdamOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
  bool maximize = false;
};

class Adam final : public internal::GroupedOptimizer<AdamOptions> {
 public:
  explicit Adam(TensorList params, const AdamOptions& options = {})
      : GroupedOptimizer(params, options) {}
};

struct AdamWOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0.01;
  bool amsgrad = false;
  bool maximize = false;
};

class AdamW final : public internal::GroupedOptimizer<AdamWOptions> {
 public:
  explicit AdamW(TensorList params, const AdamWOptions& options = {})
      : GroupedOptimizer(params, options) {}
};

}  // namespace tessera::optim
