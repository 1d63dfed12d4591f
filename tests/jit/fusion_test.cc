// What is fused, what is stored and what is saved.

#include <algorithm>

#include "gtest/gtest.h"

#include "tessera/ops/add.h"
#include "tessera/ops/cumsum.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/softmax.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {

Device test_device() { return kCPU; }

namespace {

TEST(Fusion, TrailingSumsOverAnyAxesOnEveryInstructionSet) {
  const std::vector<std::vector<std::int64_t>> axes = {{0}, {1}, {2}, {0, 2}, {0, 1}, {}};
  for_each_instruction_set([&] {
    for (const std::vector<std::int64_t>& dims : axes) {
      const jit::Graph graph = checked_graph(
          [&](const Tensors& x) { return Tensors{sum(exp(x[0]) * x[1], dims)}; },
          {with_layout(variable({20, 17, 203}, 1), Layout::kReversed), variable({17, 1}, 2)},
          kSummed);
      EXPECT_EQ(outline(graph.forward), "fused") << graph;
    }
  });
}

TEST(Passes, CommonSubexpressionsAndDeadCodeGo) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        cumsum(tanh(x[0]), 0);
        return Tensors{exp(softmax(x[0], 1)) * exp(softmax(x[0], 1))};
      },
      {variable({4, 5}, 1)});
  ASSERT_EQ(outline(graph.forward), "softmax fused") << graph;
  EXPECT_EQ(graph.forward[1].operators, std::vector<std::string>({"exp", "mul"}));
}

TEST(Passes, CostlyValuesAreSavedAndCheapOnesRecomputed) {
  const Tensors x = {variable({100}, 1), variable({100}, 2)};
  EXPECT_EQ(checked_graph([](const Tensors& v) { return Tensors{(v[0] + 1) * (v[1] - 2)}; }, x)
                .saved_elements,
            0);
  EXPECT_EQ(
      checked_graph([](const Tensors& v) { return Tensors{tanh(v[0]) * v[1]}; }, x).saved_elements,
      100);
}

TEST(Passes, AnUnrolledRecurrenceDoesNotGoBackOverItsSteps) {
  constexpr int kSteps = 150;
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        Tensor c = x[1];
        Tensor h = x[1];
        for (int t = 0; t < kSteps; ++t) {
          c = tanh(c * 0.5 + select(x[0], 0, t) + h);
          h = softmax(c * 2, 0);
        }
        return Tensors{h};
      },
      {variable({kSteps, 8}, 1), variable({8}, 2)});
  std::int64_t count = 0;
  for (const jit::Step& step : graph.forward) count += std::ranges::count(step.operators, "tanh");
  // One may repeat wherever a long chain is cut.
  EXPECT_GE(count, kSteps);
  EXPECT_LE(count, kSteps + kSteps / 10);
}

TEST(Graph, PrintsBothPasses) {
  const auto swish =
      jit::compile([](const Tensor& x, double beta) { return x * sigmoid(x * beta); });
  swish(variable({64, 128}, 1), 1.5);
  EXPECT_EQ(swish.graph().text, R"(forward(%0: float32[64, 128]):
  fused:
    over [64, 128]:
      t0 = mul(%0, 1.5)
      t1 = sigmoid(t0)
      t2 = mul(%0, t1)
      %1: float32[64, 128] = t2
      %2: float32[64, 128] = t1
  return %1
  save %2
backward(%3: float32[64, 128]):
  fused:
    over [64, 128]:
      t0 = mul(%3, %2)
      t1 = mul(%3, %0)
      t2 = sigmoid_backward(t1, %2)
      t3 = mul(t2, 1.5)
      t4 = add(t0, t3, 1)
      %4: float32[64, 128] = t4
  return %4
)");
}

}  // namespace
}  // namespace tessera::harness
