#include "tessera/nn/optim/lr_scheduler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/nn/internal/saved_state.h"

namespace tessera::optim {
namespace {

using internal::check;

double share(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::string base_key(std::size_t group) { return internal::concat("base_lrs.", group); }

}  // namespace

Schedule step_lr(std::int64_t step_size, double gamma) {
  check(step_size > 0, "step_lr: step_size must be positive, got ", step_size);
  check(gamma >= 0, "step_lr: gamma must not be negative, got ", gamma);
  return [=](std::int64_t step, double base_lr) {
    const std::int64_t drops = step / step_size;
    return base_lr * std::pow(gamma, drops);
  };
}

Schedule linear_lr(const LinearLROptions& options) {
  check(options.total_iters > 0, "linear_lr: total_iters must be positive, got ",
        options.total_iters);
  check(options.start_factor >= 0 && options.end_factor >= 0,
        "linear_lr: the factors must not be negative, got ", options.start_factor, " and ",
        options.end_factor);
  return [=](std::int64_t step, double base_lr) {
    const double progress = std::min(1.0, share(step, options.total_iters));
    return base_lr * std::lerp(options.start_factor, options.end_factor, progress);
  };
}

Schedule cosine_annealing_lr(std::int64_t t_max, double eta_min) {
  check(t_max > 0, "cosine_annealing_lr: t_max must be positive, got ", t_max);
  check(eta_min >= 0, "cosine_annealing_lr: eta_min must not be negative, got ", eta_min);
  return [=](std::int64_t step, double base_lr) {
    return std::lerp(eta_min, base_lr, (1 + std::cos(std::numbers::pi * share(step, t_max))) / 2);
  };
}

Schedule warmup_lr(std::int64_t steps, Schedule then) {
  check(steps >= 0, "warmup_lr: steps must not be negative, got ", steps);
  if (!then) then = [](std::int64_t, double base_lr) { return base_lr; };
  return [steps, then = std::move(then)](std::int64_t step, double base_lr) {
    return step < steps ? share(step, steps) * then(0, base_lr) : then(step - steps, base_lr);
  };
}

LRScheduler::LRScheduler(Optimizer& optimizer, Schedule schedule)
    : optimizer_(&optimizer), schedule_(std::move(schedule)) {
  check(schedule_ != nullptr, "LRScheduler: schedule must not be empty");
  set_rates();
}

void LRScheduler::set_rates() {
  for (std::int64_t group = 0; group < optimizer_->num_param_groups(); ++group) {
    if (group == std::ssize(base_lrs_)) base_lrs_.push_back(optimizer_->lr(group));
    optimizer_->set_lr(group, schedule_(steps_, base_lrs_[group]));
  }
}

void LRScheduler::step() {
  ++steps_;
  set_rates();
}

TensorDict LRScheduler::state_dict() const {
  TensorDict state = internal::new_state();
  state["step"] = internal::state_number(steps_);
  for (std::size_t group = 0; group < base_lrs_.size(); ++group) {
    state[base_key(group)] = internal::state_number(base_lrs_[group]);
  }
  return state;
}

void LRScheduler::load_state_dict(const TensorDict& state) try {
  internal::StateReader reader(state);
  const std::int64_t steps = reader.take_count("step");
  std::vector<double> base_lrs;
  // A group that was added after the last step has no base yet.
  while (std::ssize(base_lrs) < optimizer_->num_param_groups() &&
         reader.has(base_key(base_lrs.size()))) {
    base_lrs.push_back(reader.take_number<double>(base_key(base_lrs.size())));
  }
  reader.finish();
  steps_ = steps;
  base_lrs_ = std::move(base_lrs);
  for (std::int64_t group = 0; group < std::ssize(base_lrs_); ++group) {
    optimizer_->set_lr(group, schedule_(steps_, base_lrs_[group]));
  }
} catch (const Error& error) {
  internal::rethrow_from("load_state_dict", error);
}

}  // namespace tessera::optim
