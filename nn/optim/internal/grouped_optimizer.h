// The part of SGD, Adam and AdamW that does not depend on their formulas. Its public functions are
// theirs.

#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tessera/nn/optim/optimizer.h"

namespace tessera::internal {

inline constexpr int kMaxRunningValues = 3;

// One parameter, and what an optimiser remembers about it.
struct ParameterState {
  Tensor parameter;
  std::int64_t group = 0;
  std::int64_t step = 0;
  // Made on first use, with the parameter's order in memory, and float32 for a 16-bit one.
  std::array<Tensor, kMaxRunningValues> running = {};
};

template <typename Options>
class GroupedOptimizer : public optim::Optimizer {
 public:
  // Adds parameters with options of their own. By default they get those of the constructor.
  void add_param_group(TensorList params, const Options& options);
  void add_param_group(TensorList params) { add_param_group(params, defaults_); }

  std::vector<Tensor> params(std::int64_t group) const;

  // These may be changed between steps.
  Options& options(std::int64_t group) { return groups_[checked(group)]; }
  const Options& options(std::int64_t group) const { return groups_[checked(group)]; }

  void step() override;
  void zero_grad() override;
  std::int64_t num_param_groups() const override { return std::ssize(groups_); }
  double lr(std::int64_t group) const override { return options(group).lr; }
  void set_lr(std::int64_t group, double lr) override { options(group).lr = lr; }
  TensorDict state_dict() const override;
  void load_state_dict(const TensorDict& state) override;

 protected:
  GroupedOptimizer(TensorList params, const Options& defaults);

 private:
  std::int64_t checked(std::int64_t group) const;

  Options defaults_;
  std::vector<Options> groups_;
  std::vector<ParameterState> states_;
};

}  // namespace tessera::internal
