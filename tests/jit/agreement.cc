#include "tessera/tests/jit/agreement.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/generator.h"

namespace tessera::harness {
namespace {

struct Outcome {
  Tensors results;
  Tensors inputs;
  Tensors gradients;
  GeneratorState generator;
};

Outcome outcome_of(const Function& function, const Tensors& inputs, std::uint64_t seed) {
  Outcome outcome;
  Tensors leaves;
  for (const Tensor& input : inputs) {
    outcome.inputs.push_back(replicate(input).requires_grad_(input.requires_grad()));
    if (input.requires_grad()) leaves.push_back(outcome.inputs.back());
  }
  manual_seed(seed);
  outcome.results = function(outcome.inputs);
  outcome.generator = default_generator().state();
  Tensors differentiable;
  Tensors incoming;
  for (const Tensor& result : outcome.results) {
    if (!result.requires_grad()) continue;
    differentiable.push_back(result);
    const Tensor gradient = uniform(result.sizes()).make(result.dtype(), seed + incoming.size());
    incoming.push_back(replicate(gradient, result.device()));
  }
  if (differentiable.empty()) return outcome;
  outcome.gradients =
      autograd::grad(differentiable, leaves, {.grad_outputs = incoming, .allow_unused = true});
  return outcome;
}

::testing::AssertionResult match(const Tensors& actual, const Tensors& expected,
                                 Tolerance tolerance, const char* what) {
  if (actual.size() != expected.size()) return ::testing::AssertionFailure() << what << "s differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!actual[i].defined() && !expected[i].defined()) continue;
    if (actual[i].defined() != expected[i].defined() || actual[i].dtype() != expected[i].dtype() ||
        actual[i].requires_grad() != expected[i].requires_grad()) {
      return ::testing::AssertionFailure()
             << what << " " << i << " differs in its dtype, or in being defined or differentiable";
    }
    if (auto result = is_close(actual[i], expected[i], tolerance); !result) {
      return result << " in " << what << " " << i;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace

Tensor variable(IntList sizes, std::uint64_t seed, DType dtype) {
  return on_test_device(uniform(sizes, -2, 2).make(dtype, seed)).requires_grad_();
}

::testing::AssertionResult agrees(const Function& eager, const Function& compiled,
                                  const Tensors& inputs, Tolerance results, Tolerance gradients) {
  for (const std::uint64_t seed : {1, 2}) {
    const Outcome expected = outcome_of(eager, inputs, seed);
    const Outcome actual = outcome_of(compiled, inputs, seed);
    auto verdict = match(actual.results, expected.results, results, "result");
    if (verdict) verdict = match(actual.inputs, expected.inputs, results, "input");
    if (verdict) verdict = match(actual.gradients, expected.gradients, gradients, "gradient");
    if (verdict && actual.generator != expected.generator) {
      verdict = ::testing::AssertionFailure() << "the generator has moved otherwise";
    }
    if (!verdict) {
      const auto* const plans = compiled.target<CompiledFunction>();
      return verdict << "\n"
                     << (plans != nullptr && plans->plan_count() > 0 ? plans->graph().text : "");
    }
  }
  return ::testing::AssertionSuccess();
}

jit::Graph checked_graph(const Function& function, const Tensors& inputs, Tolerance results) {
  const CompiledFunction compiled = strictly(function);
  EXPECT_TRUE(agrees(function, compiled, inputs, results));
  return compiled.graph();
}

std::string outline(const std::vector<jit::Step>& steps) {
  std::string text;
  for (const jit::Step& step : steps) {
    text += (text.empty() ? "" : " ") + (step.is_fused ? "fused" : step.operators[0]);
  }
  return text;
}

}  // namespace tessera::harness
