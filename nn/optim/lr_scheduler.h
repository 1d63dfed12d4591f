// Learning rates that follow a schedule.
//
//   optim::LRScheduler scheduler(optimizer,
//                                optim::warmup_lr(100, optim::cosine_annealing_lr(900)));
//   optimizer.step();
//   scheduler.step();
//
// A schedule is a function of the step, so nothing drifts, and a lambda will do for your own.

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tessera/nn/optim/optimizer.h"

namespace tessera::optim {

// The learning rate after `step` steps, for a group that started with `base_lr`.
using Schedule = std::function<double(std::int64_t step, double base_lr)>;

// Multiplies by `gamma` every `step_size` steps.
Schedule step_lr(std::int64_t step_size, double gamma = 0.1);

struct LinearLROptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  std::int64_t total_iters = 5;
};

// A factor that moves evenly from its start to its end, and stays there.
Schedule linear_lr(const LinearLROptions& options = {});

// Half a cosine, down to `eta_min` at step `t_max`. As in PyTorch it then rises again.
Schedule cosine_annealing_lr(std::int64_t t_max, double eta_min = 0);

// Rises evenly from zero for `steps` steps, up to where `then` starts, and goes on with that. By
// default the rate stays constant.
Schedule warmup_lr(std::int64_t steps, Schedule then = nullptr);

class LRScheduler {
 public:
  // Takes each group's present rate as its base, and sets that of step 0. The optimiser must
  // outlive this, and not move.
  LRScheduler(Optimizer& optimizer, Schedule schedule);

  // Sets the rates of the next step. A group that has been added joins with its present rate.
  void step();

  std::int64_t steps() const { return steps_; }

  // The step and the base rates. The schedule itself is code.
  TensorDict state_dict() const;
  void load_state_dict(const TensorDict& state);

 private:
  void set_rates();

  Optimizer* optimizer_;
  Schedule schedule_;
  std::vector<double> base_lrs_;
  std::int64_t steps_ = 0;
};

}  // namespace tessera::optim
