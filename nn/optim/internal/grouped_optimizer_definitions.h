// The functions of GroupedOptimizer, for the files that instantiate it. Such a file first
// specialises UpdateRule:
//
//   kName, kRunningNames          for errors, and for the keys of the state
//   visit(options, f)             calls f(name, member) for each option
//   check_options(options)        throws for a combination that makes no sense
//   uses(options)                 which of the running values are needed
//   formula(options, state)       the update of `state` as it is before the step

#pragma once

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/nn/internal/saved_state.h"
#include "tessera/nn/optim/internal/grouped_optimizer.h"
#include "tessera/nn/optim/internal/update.h"

namespace tessera::internal {

template <typename Options>
struct UpdateRule;

template <typename Options>
void validate(Options options) {
  UpdateRule<Options>::visit(options, [](const char* name, auto value) {
    check(static_cast<double>(value) >= 0, name, " must be a number that is not negative, got ",
          value);
  });
  UpdateRule<Options>::check_options(options);
}

template <typename Options>
GroupedOptimizer<Options>::GroupedOptimizer(TensorList params, const Options& defaults)
    : defaults_(defaults) {
  if (params.empty()) throw Error(UpdateRule<Options>::kName, "there are no parameters");
  add_param_group(params);
}

template <typename Options>
std::int64_t GroupedOptimizer<Options>::checked(std::int64_t group) const {
  check(group >= 0 && group < std::ssize(groups_), UpdateRule<Options>::kName,
        ": group must be in [0, ", std::ssize(groups_) - 1, "], got ", group);
  return group;
}

template <typename Options>
void GroupedOptimizer<Options>::add_param_group(TensorList params, const Options& options) try {
  validate(options);
  std::unordered_set<const TensorImpl*> seen;
  for (const ParameterState& state : states_) seen.insert(&impl_of(state.parameter));
  for (const Tensor& parameter : params) {
    const std::string name = concat("params[", &parameter - params.data(), "]");
    check(parameter.defined() && parameter.is_floating_point() && parameter.is_leaf(), name,
          " must be a floating-point leaf");
    check(seen.insert(&impl_of(parameter)).second, name, " has been given before");
    check_writable(parameter, name);
  }
  for (const Tensor& parameter : params) states_.push_back({parameter, std::ssize(groups_)});
  groups_.push_back(options);
} catch (const Error& error) {
  rethrow_from(UpdateRule<Options>::kName, error);
}

template <typename Options>
std::vector<Tensor> GroupedOptimizer<Options>::params(std::int64_t group) const {
  std::vector<Tensor> found;
  checked(group);
  for (const ParameterState& state : states_) {
    if (state.group == group) found.push_back(state.parameter);
  }
  return found;
}

template <typename Options>
void GroupedOptimizer<Options>::step() try {
  using Rule = UpdateRule<Options>;
  std::ranges::for_each(groups_, validate<Options>);
  std::vector<ParameterState> next = states_;  // takes over only if all went well
  std::vector<Update> updates;
  for (ParameterState& state : next) {
    const Tensor gradient = state.parameter.grad();
    if (!gradient.defined()) continue;
    const Options& options = groups_[state.group];
    Update& update = updates.emplace_back(state.parameter, gradient, Rule::formula(options, state));
    for (int i = 0; i < kMaxRunningValues; ++i) {
      if (!Rule::uses(options)[i]) continue;
      if (!state.running[i].defined()) state.running[i] = new_running_value(state.parameter);
      update.running[i] = state.running[i];
    }
    ++state.step;
  }
  if (updates.empty()) {
    warn(Rule::kName,
         ": no parameter has a gradient. Call backward before step, and make the "
         "optimiser after Module::to");
  }
  run_updates(std::move(updates));
  states_ = std::move(next);
} catch (const Error& error) {
  rethrow_from(UpdateRule<Options>::kName, error);
}

template <typename Options>
void GroupedOptimizer<Options>::zero_grad() {
  for (const ParameterState& state : states_) state.parameter.clear_grad();
}

template <typename Options>
TensorDict GroupedOptimizer<Options>::state_dict() const {
  using Rule = UpdateRule<Options>;
  TensorDict saved = new_state();
  for (std::int64_t group = 0; group < std::ssize(groups_); ++group) {
    const std::string prefix = concat("param_groups.", group, ".");
    saved[prefix + "params"] = state_number<std::int64_t>(std::ssize(params(group)));
    Rule::visit(groups_[group],
                [&](const char* name, auto value) { saved[prefix + name] = state_number(value); });
  }
  for (const ParameterState& state : states_) {
    const std::string prefix = concat("state.", &state - states_.data(), ".");
    saved[prefix + "step"] = state_number(state.step);
    for (std::size_t i = 0; i < Rule::kRunningNames.size(); ++i) {
      if (state.running[i].defined()) saved[prefix + Rule::kRunningNames[i]] = state.running[i];
    }
  }
  return saved;
}

template <typename Options>
void GroupedOptimizer<Options>::load_state_dict(const TensorDict& state) try {
  using Rule = UpdateRule<Options>;
  StateReader reader(state);
  std::vector<Options> groups = groups_;
  for (std::int64_t group = 0; group < std::ssize(groups); ++group) {
    const std::string prefix = concat("param_groups.", group, ".");
    reader.take_size(prefix + "params", std::ssize(params(group)));
    Rule::visit(groups[group], [&]<typename Number>(const char* name, Number& value) {
      value = reader.take_number<Number>(prefix + name);
    });
    validate(groups[group]);
  }
  std::vector<ParameterState> states = states_;
  for (ParameterState& one : states) {
    const std::string prefix = concat("state.", &one - states.data(), ".");
    one.step = reader.take_count(prefix + "step");
    one.running = {};
    for (std::size_t i = 0; i < Rule::kRunningNames.size(); ++i) {
      const std::string key = prefix + Rule::kRunningNames[i];
      if (!reader.has(key)) continue;
      one.running[i] = new_running_value(one.parameter);
      copy_elements(one.running[i], reader.take(key, one.parameter.sizes()));
    }
  }
  reader.finish();
  std::ranges::copy(groups, groups_.begin());  // references from `options` stay valid
  states_ = std::move(states);
} catch (const Error& error) {
  rethrow_from("load_state_dict", error);
}

}  // namespace tessera::internal
