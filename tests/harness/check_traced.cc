// The check that an operator means the same inside a compiled function.

#include <algorithm>
#include <string>

#include "tessera/core/generator.h"
#include "tessera/jit/compile.h"
#include "tessera/ops/clone.h"
#include "tessera/tests/harness/checks.h"
#include "tessera/tests/harness/gradients.h"

namespace tessera::harness {
namespace {

using Function = Tensors(TensorList inputs);

Tensors call_operator(const Trial& trial, TensorList inputs) {
  Tensors arguments = inputs.to_vector();
  if (trial.entry().form == by_name::Form::kInPlace) {
    Tensor& target = arguments[trial.first_argument().value_or(0)];
    target = clone(target);
  }
  const by_name::Value result = trial.bind(arguments).invoke();
  if (const auto* const several = result.get_if<Tensors>()) return *several;
  const auto* const one = result.get_if<Tensor>();
  return one != nullptr ? Tensors{*one} : Tensors();
}

// Such a sum adds in another order.
bool has_fused_sum(const jit::Graph& graph) {
  return std::ranges::any_of(graph.forward, [](const jit::Step& step) {
    return step.is_fused && std::ranges::count(step.operators, "sum") > 0;
  });
}

// A function may decline to be traced, which gives false, but its trace must not break.
bool run_traceable(absl::FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.starts_with("compile: the function cannot be traced") ||
        message.find("fails when") != std::string_view::npos) {
      throw;
    }
    return false;
  }
}

}  // namespace

void check_traced(const Subject& subject, Report& report) { is_ever_declined(subject, report); }

bool is_ever_declined(const Subject& subject, Report& report) {
  if (subject.record().elements == RecordData::Elements::kUninitialized) return false;
  bool is_declined = false;
  subject.for_each_trial(report, [&](const Trial& trial) {
    if (!trial.is_small()) return;
    const auto eager = [&](TensorList inputs) { return call_operator(trial, inputs); };
    const jit::Compiled<Function> compiled(eager, {.strict = true});
    const auto seeded = [](const auto& function) {
      return [&function](TensorList inputs) { return manual_seed(0), function(inputs); };
    };
    is_declined |= !run_traceable([&] {
      const Tensors results = seeded(compiled)(trial.inputs());
      if (has_fused_sum(compiled.graph())) {
        trial.require_results(results, trial.expected());
      } else {
        require_identical("result", results, seeded(eager)(trial.inputs()));
      }
      const std::vector<std::size_t> wanted = differentiable_inputs(trial);
      if (wanted.empty() || !subject.is_primary(trial)) return;
      const Tensors incoming = incoming_gradients(trial);
      require_gradients(trial, gradients_of(seeded(compiled), trial.inputs(), wanted, incoming),
                        gradients_of(seeded(eager), trial.inputs(), wanted, incoming));
    });
  });
  return is_declined;
}

}  // namespace tessera::harness
