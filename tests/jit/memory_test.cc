// What a plan leaves out, saves and reuses.

#include "tessera/core/memory.h"

#include <functional>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/ops/add.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/cumsum.h"
#include "tessera/ops/div.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

TEST(Passes, ACostlyValueThatIsReadInPartsIsSavedOnceAndWithoutItsInputs) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        const Tensors gates = chunk(sigmoid(linear(x[0], x[1]) + linear(x[0], x[2])), 3, 1);
        return Tensors{gates[0] * gates[1] + gates[2]};
      },
      {variable({5, 8}, 1), variable({60, 8}, 2), variable({60, 8}, 3)});
  EXPECT_EQ(graph.saved_elements, 5 * 60) << graph;

  // Here it is backward that takes the gradient of `other` apart.
  const jit::Graph joined = checked_graph(
      [](const Tensors& x) {
        const Tensor other = stack({x[2] * 2, x[2] * 3});
        return Tensors{sigmoid(linear(x[0], x[1])) * other};
      },
      {variable({2, 8}, 1), variable({60, 8}, 2), variable({60}, 3)});
  EXPECT_EQ(joined.saved_elements, 2 * 2 * 60) << joined;
}

TEST(Passes, IdentitiesGoButZeroKeepsItsEffectOnTheSign) {
  const jit::Graph graph =
      checked_graph([](const Tensors& x) { return Tensors{exp(select(x[0], 0, 1) * 1 / 1)}; },
                    {variable({3, 50}, 1)});
  EXPECT_EQ(graph.forward[0].operators, std::vector<std::string>({"exp"})) << graph;
  EXPECT_EQ(graph.backward[0].operators, std::vector<std::string>({"mul"})) << graph;

  const auto plus_zero = jit::compile([](const Tensor& x) { return x + 0; });
  EXPECT_TRUE(is_identical(plus_zero(tensor({-0.F})), tensor({0.F})));
}

// The most that is allocated at once while `action` runs, in units of `like`.
double peak_in(const Tensor& like, const std::function<void()>& action) {
  reset_peak_memory_stats();
  const std::int64_t before = memory_stats().allocated_bytes;
  action();
  return static_cast<double>(memory_stats().peak_allocated_bytes - before) /
         static_cast<double>(like.numel() * like.element_size());
}

TEST(Passes, ALoopStoresOverWhatItReadsForTheLastTime) {
  const Function function = [](const Tensors& x) { return Tensors{tanh(cumsum(x[0], 1)) * x[0]}; };
  const CompiledFunction compiled = strictly(function);
  const Tensor x = variable({100, 300}, 1).detach();
  EXPECT_TRUE(agrees(function, compiled, {x}));
  EXPECT_LT(peak_in(x, [&] { compiled({x}); }), 1.5) << compiled.graph();

  // Each result needs the block, so neither may take it.
  checked_graph(
      [](const Tensors& v) {
        const Tensor y = cumsum(v[0], 1);
        return Tensors{y + 1, y * 2};
      },
      {x});
}

TEST(Passes, BackwardFreesWhatWasSavedAsItGoesUnlessTheGraphIsRetained) {
  constexpr int kLayers = 8;
  Tensors weights;
  for (int i = 0; i < kLayers; ++i) weights.push_back(variable({64, 64}, i));
  const CompiledFunction compiled = strictly([](const Tensors& x) {
    Tensor h = x[0];
    for (const Tensor& weight : x) h = tanh(linear(h, weight) * 0.05);
    return Tensors{sum(h)};
  });
  const Tensor loss = compiled(weights)[0];
  Tensors first;
  Tensors second;
  const double retained =
      peak_in(weights[0], [&] { first = autograd::grad(loss, weights, {.retain_graph = true}); });
  const double freed = peak_in(weights[0], [&] { second = autograd::grad(loss, weights); });
  EXPECT_LT(freed, retained - kLayers / 2.0);
  for (int i = 0; i < kLayers; ++i) EXPECT_TRUE(is_identical(second[i], first[i]));
}

}  // namespace
}  // namespace tessera::harness
