// The functions that must fuse whole, on the CPU and on a GPU.

#include <algorithm>
#include <limits>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/threads.h"
#include "tessera/ops/add.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/minimum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Fusion, ReluOfDropoutUsesOneMaskBothWays) {
  const Function function = [](const Tensors& x) { return Tensors{relu(dropout(x[0], 0.3))}; };
  for (const Tensor& x : {variable({7, 333}, 1), variable({40, 1000}, 2, DType::kFloat64),
                          variable({5, 70}, 3, DType::kBFloat16)}) {
    const jit::Graph graph = checked_graph(function, {x});
    EXPECT_EQ(outline(graph.forward), "dropout_key fused") << graph;
    EXPECT_EQ(outline(graph.backward), "fused") << graph;
    EXPECT_EQ(graph.forward[1].stored_elements, x.numel());
    EXPECT_EQ(graph.backward[0].stored_elements, x.numel());
  }
  const CompiledFunction compiled = strictly(function);
  const Tensor x = variable({500}, 1);
  EXPECT_FALSE(is_identical(compiled({x})[0], compiled({x})[0]));
}

TEST(Fusion, EqualGradientsAreStoredOnceAndNeverAliasInGrad) {
  const Function function = [](const Tensors& x) { return Tensors{sigmoid(x[0] + x[1])}; };
  const Tensors x = {variable({30, 40}, 1), variable({30, 40}, 2)};
  const jit::Graph graph = checked_graph(function, x);
  EXPECT_EQ(outline(graph.forward), "fused");
  EXPECT_EQ(outline(graph.backward), "fused");
  EXPECT_EQ(graph.backward[0].stored_elements, x[0].numel());

  const CompiledFunction compiled = strictly(function);
  const Tensors gradients = autograd::grad(sum(compiled(x)[0]), x);
  EXPECT_EQ(gradients[0].data_ptr(), gradients[1].data_ptr());
  sum(compiled(x)[0]).backward();
  EXPECT_NE(x[0].grad().data_ptr(), x[1].grad().data_ptr());
  EXPECT_TRUE(is_identical(x[0].grad(), x[1].grad()));
}

TEST(Fusion, AnLstmCellIsOneGroupBesideItsProducts) {
  const Function cell = [](const Tensors& x) {
    const Tensors gates = chunk(linear(x[0], x[3], x[5]) + linear(x[1], x[4], x[6]), 4, 1);
    const Tensor c = sigmoid(gates[1]) * x[2] + sigmoid(gates[0]) * tanh(gates[2]);
    return Tensors{sigmoid(gates[3]) * tanh(c), c};
  };
  const jit::Graph graph = checked_graph(
      cell, {variable({3, 10}, 1), variable({3, 20}, 2), variable({3, 20}, 3),
             variable({80, 10}, 4), variable({80, 20}, 5), variable({80}, 6), variable({80}, 7)});
  EXPECT_EQ(outline(graph.forward), "linear linear fused") << graph;
  EXPECT_EQ(std::ranges::count(graph.backward, true, &jit::Step::is_fused), 1) << graph;
  // The gates' gradients, and that of c.
  EXPECT_EQ(graph.backward[0].stored_elements, 3 * (80 + 20)) << graph;
}

Tensors intersection_over_union(const Tensors& x) {
  const auto overlap = [&](int low) {
    return clamp(minimum(x[low + 2], x[low + 6]) - maximum(x[low], x[low + 4]),
                 {.min = 0, .max = kInfinity});
  };
  const auto area = [&](int box) { return (x[box + 2] - x[box]) * (x[box + 3] - x[box + 1]); };
  const Tensor both = overlap(0) * overlap(1);
  return {both / (area(0) + area(4) - both)};
}

Tensors boxes(std::int64_t rows, std::int64_t cols) {
  Tensors x;
  for (int i = 0; i < 8; ++i) {
    const double low = i % 4 < 2 ? 0 : 1.5;
    const Input input = i < 4 ? uniform({rows, 1}, low, low + 1) : uniform({1, cols}, low, low + 1);
    x.push_back(on_test_device(input.make(DType::kFloat32, i)).requires_grad_());
  }
  return x;
}

TEST(Fusion, IntersectionOverUnionStoresNothingOfFullSizeButItsResult) {
  constexpr std::int64_t kRows = 150;
  constexpr std::int64_t kCols = 700;
  const jit::Graph graph = checked_graph(intersection_over_union, boxes(kRows, kCols));
  EXPECT_EQ(outline(graph.forward), "fused") << graph;
  EXPECT_EQ(outline(graph.backward), "fused") << graph;
  // A GPU computes the areas again wherever they are used.
  const std::int64_t areas = test_device().is_cpu() ? kRows + kCols : 0;
  EXPECT_EQ(graph.forward[0].stored_elements, kRows * kCols + areas) << graph;
  EXPECT_LE(graph.backward[0].stored_elements, 10 * (kRows + kCols)) << graph;
  EXPECT_EQ(graph.saved_elements, areas) << graph;
}

TEST(Fusion, SumsHaveTheSameBitsOnAnyNumberOfThreads) {
  const CompiledFunction compiled = strictly(intersection_over_union);
  const Tensors x = boxes(300, 1100);
  const int threads = get_num_threads();
  set_num_threads(1);
  const Tensors alone = autograd::grad(sum(compiled(x)[0]), x);
  set_num_threads(5);
  const Tensors together = autograd::grad(sum(compiled(x)[0]), x);
  set_num_threads(threads);
  for (std::size_t i = 0; i < x.size(); ++i) EXPECT_TRUE(is_identical(together[i], alone[i]));
}

TEST(Fusion, ClampKeepsNan) {
  const std::vector<ClampOptions> bounds = {{.min = 0, .max = 2},
                                            {.min = 0, .max = kInfinity},
                                            {.min = -kInfinity, .max = 0},
                                            {.max = 1},
                                            {.min = -1}};
  const Tensor nan =
      on_test_device(tensor(std::numeric_limits<float>::quiet_NaN())).requires_grad_();
  for (const ClampOptions& bound : bounds) {
    for (const Tensor& b : {variable({9, 50}, 2), nan}) {
      const jit::Graph graph =
          checked_graph([&](const Tensors& x) { return Tensors{clamp(x[0] + x[1], bound)}; },
                        {variable({9, 50}, 1), b});
      EXPECT_EQ(outline(graph.forward), "fused") << graph;
      EXPECT_EQ(outline(graph.backward), "fused") << graph;
    }
  }
}

}  // namespace
}  // namespace tessera::harness
