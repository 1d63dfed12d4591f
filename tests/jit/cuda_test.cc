// What a GPU's fused kernels do differently: how they are cut, compiled and called. The reference
// cases and the random programs are in this program too.

#include <algorithm>
#include <cmath>
#include <string>
#include <thread>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/cuda/device.h"
#include "tessera/cuda/rtc/kernel_cache.h"
#include "tessera/cuda/stream.h"
#include "tessera/ops/add.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/logical_xor.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/squared_relu.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/where.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {

Device test_device() { return kCUDA; }

namespace {

Tensor constant(IntList sizes, std::uint64_t seed, DType dtype = DType::kFloat32,
                Layout layout = Layout::kContiguous) {
  return on_test_device(with_layout(uniform(sizes).make(dtype, seed), layout));
}

std::int64_t compilations() { return internal::cuda::KernelCache::of(kCUDA).misses(); }

// Each is a kernel.
int loops_in(const jit::Graph& graph) {
  const std::string forward = graph.text.substr(0, graph.text.find("\nbackward("));
  int count = 0;
  for (auto at = forward.find(" over "); at != std::string::npos;
       at = forward.find(" over ", at + 1)) {
    ++count;
  }
  return count;
}

Tensors multiply_add(const Tensors& x) { return {x[0] * x[1] + x[0]}; }

TEST(FusedKernels, KeepWritesSlicesBroadcastsAndSeveralResultsInOneGroup) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        const Tensors halves = chunk(x[0] + x[1], 2, 1);
        const Tensor gated = dropout(sigmoid(halves[0]) * tanh(halves[1] * 2));
        add_(x[3], 1);
        return Tensors{gated + tanh(x[2]), gated * x[3]};
      },
      {variable({5, 16}, 1), variable({16}, 2), variable({5, 1}, 3), constant({5, 8}, 4)});
  EXPECT_EQ(outline(graph.forward), "dropout_key fused") << graph;
  EXPECT_EQ(graph.forward[1].stored_elements, 3 * 5 * 8) << graph;
}

TEST(FusedKernels, ComputeShortBroadcastTermsInPlace) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) { return Tensors{x[0] * (sigmoid(x[1]) + 1) - x[2] * x[2]}; },
      {constant({40, 64}, 1), constant({64}, 2), constant({40, 1}, 3)});
  EXPECT_EQ(loops_in(graph), 1) << graph;
}

TEST(FusedKernels, TakeEveryLayoutAndRowLength) {
  const CompiledFunction compiled(multiply_add, {.max_plans = 64, .strict = true});
  for (const std::int64_t cols : {1, 3, 36, 38, 1031}) {
    const Tensor plain = constant({3, 35, cols}, 1);
    EXPECT_TRUE(agrees(multiply_add, compiled, {plain, constant({3, 35, cols}, 2)}));
    EXPECT_TRUE(agrees(multiply_add, compiled, {plain, constant({35, 1}, 2)}));
    for (const Layout layout : kStridedLayouts) {
      EXPECT_TRUE(agrees(multiply_add, compiled,
                         {plain, constant({3, 35, cols}, 2, DType::kFloat32, layout)}))
          << cols << " columns, " << to_string(layout);
    }
  }
}

TEST(FusedKernels, TakeInputsThatStartAnywhereUnderOnePlan) {
  const CompiledFunction compiled = strictly(multiply_add);
  const Tensor whole = constant({600}, 1);
  for (const std::int64_t start : {0, 1, 2, 4}) {
    const Tensors x = {narrow(whole, 0, start, 512), narrow(whole, 0, 8, 512)};
    EXPECT_TRUE(is_identical(compiled(x)[0], multiply_add(x)[0])) << start;
  }
  EXPECT_EQ(compiled.plan_count(), 1);
}

TEST(FusedKernels, ConvertBetweenAllDTypes) {
  constexpr DType kDTypes[] = {DType::kBool,    DType::kUInt8,  DType::kInt8,    DType::kInt16,
                               DType::kInt32,   DType::kInt64,  DType::kFloat16, DType::kBFloat16,
                               DType::kFloat32, DType::kFloat64};
  Tensors inputs;
  for (const DType dtype : kDTypes) inputs.push_back(constant({77}, inputs.size(), dtype));
  const jit::Graph graph = checked_graph(
      [&](const Tensors& x) {
        Tensors results;
        for (std::size_t i = 0; i < x.size(); ++i) {
          const Tensor& other = x[(i + 3) % x.size()];
          results.push_back(to(x[i] * x[i] * 37 + other, kDTypes[(i + 7) % x.size()]));
          results.push_back(where(logical_xor(x[i], other > 0), x[i] + x[i], other));
        }
        return results;
      },
      inputs);
  EXPECT_EQ(loops_in(graph), 1) << graph;
}

TEST(FusedKernels, FollowTheirFunctorsChoices) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        return Tensors{gelu(x[0]), gelu(x[0], {.approximate = GeluMode::kTanh})};
      },
      {variable({300}, 1)});
  EXPECT_EQ(outline(graph.forward), "fused") << graph;
  EXPECT_EQ(outline(graph.backward), "fused") << graph;
}

TEST(FusedKernels, TakeAnotherProjectsOperator) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) { return Tensors{squared_relu(x[0] + 1) * 2}; }, {variable({300}, 1)});
  ASSERT_EQ(outline(graph.forward), "fused") << graph;
  EXPECT_EQ(graph.forward[0].operators, std::vector<std::string>({"add", "squared_relu", "mul"}));
  EXPECT_EQ(outline(graph.backward), "fused") << graph;
}

TEST(FusedKernels, GetNumbersByTheirBitsAndSoServeManyPlans) {
  const auto original = [](const Tensor& x, double factor) { return tanh(x) * factor - x; };
  const auto compiled = jit::compile(original, {.strict = true});
  compiled(constant({8}, 1, DType::kFloat64), 3);
  const std::int64_t before = compilations();
  std::int64_t length = 8;
  for (const double factor : {0.1, -0.0, 5e-324, -HUGE_VAL, std::nan("")}) {
    const Tensor x = constant({length *= 3}, 1, DType::kFloat64);
    EXPECT_TRUE(is_identical(compiled(x, factor), original(x, factor))) << factor;
  }
  EXPECT_EQ(compiled.plan_count(), 6);
  EXPECT_EQ(compilations(), before);
}

TEST(FusedKernels, ReadTheCpusScalarsAtEachCall) {
  const Function function = [](const Tensors& x) {
    const Tensor product = x[0] * tanh(x[1]) + x[1];
    add_(x[1], 1);
    return Tensors{product / x[1], to(product, kCPU) * 2};
  };
  const CompiledFunction compiled = strictly(function);
  for (const double scalar : {0.3, -1.7}) {
    EXPECT_TRUE(agrees(function, compiled, {constant({50}, 1), tensor(scalar)}));
  }
  EXPECT_EQ(compiled.plan_count(), 1);
}

// Enough coins that some need their low half, and views in which they are no neighbours.
TEST(FusedKernels, FlipEagerModesCoinsInAnyView) {
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        const Tensor dropped = dropout(x[0] + 1, 0.37);
        return Tensors{dropout(x[0] * 2, 0.6), slice(dropped, 1, {.start = 3, .step = 2}) * 2,
                       x[1] + transpose(narrow(dropped, 1, 5, 16), 0, 1), dropout(x[1], 1.0)};
      },
      {constant({300, 1000}, 1), constant({16, 300}, 2, DType::kFloat32, Layout::kTransposed)});
  EXPECT_EQ(std::ranges::count(graph.forward, std::vector<std::string>{"dropout_with_key"},
                               &jit::Step::operators),
            0);
}

// Each step brings operands of its own, which leaves registers for few lanes.
TEST(FusedKernels, TakeAnUnrolledRecurrence) {
  constexpr std::int64_t kSteps = 40;
  const jit::Graph graph = checked_graph(
      [](const Tensors& x) {
        Tensor c = x[2];
        for (std::int64_t t = 0; t < kSteps; ++t) {
          const Tensor forget = sigmoid(narrow(x[0], 0, t, 1));
          c = forget * tanh(narrow(x[1], 0, t, 1)) + (1 - forget) * c;
        }
        return Tensors{c};
      },
      {variable({kSteps, 4, 64}, 1), variable({kSteps, 4, 64}, 2), variable({1, 4, 64}, 3)});
  EXPECT_EQ(outline(graph.forward), "fused") << graph;
  EXPECT_EQ(outline(graph.backward), "fused") << graph;
}

TEST(FusedKernels, ReachOffsetsBeyond32Bits) {
  constexpr std::int64_t kHalf = std::int64_t{1} << 30;
  const Tensor huge = empty({3, 2, kHalf / 2}, {.dtype = DType::kUInt8, .device = kCUDA});
  const Tensor corners = narrow(huge, 2, 0, 40);
  fill_(corners, 0);
  add_(corners, constant({3, 2, 40}, 1, DType::kUInt8));
  const Tensors x = {corners, constant({3, 1, 40}, 2, DType::kUInt8)};
  EXPECT_TRUE(is_identical(strictly(multiply_add)(x)[0], multiply_add(x)[0]));
}

TEST(FusedSums, GoOverAnyAxesAloneOrTogether) {
  const std::vector<std::vector<std::int64_t>> axes = {{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {}};
  const Function together = [&](const Tensors& x) {
    Tensors sums;
    for (const std::vector<std::int64_t>& dims : axes) sums.push_back(sum(x[0] * x[1], dims));
    return sums;
  };
  // Within one block, over several, with a long axis in each place, and with rows of no whole
  // packs.
  const std::vector<std::vector<std::int64_t>> shapes = {
      {3, 5, 8}, {17, 150, 200}, {600, 18, 4}, {2, 3, 9000}, {16, 21, 203}};
  for (const std::vector<std::int64_t>& shape : shapes) {
    const Tensors x = {constant(shape, 1), constant({shape[1], 1}, 2)};
    checked_graph(together, x, kSummed);
    for (const std::vector<std::int64_t>& dims : axes) {
      const bool is_short =
          sum(x[0], dims).numel() > std::max<std::int64_t>(4096, x[0].numel() / 16);
      const jit::Graph graph = checked_graph(
          [&](const Tensors& v) { return Tensors{sum(v[0] * v[1], dims)}; }, x, kSummed);
      EXPECT_EQ(outline(graph.forward), is_short ? "fused sum" : "fused") << graph;
    }
  }
}

// The stand-in runs blocks and threads in another order each time.
TEST(FusedSums, RepeatBitForBit) {
  const CompiledFunction compiled = strictly([](const Tensors& x) {
    return Tensors{sum(x[0] * x[0] * x[0], 0), sum(x[0] * x[0] * x[0], 1), sum(x[0] * x[0] * x[0])};
  });
  const Tensor x = constant({301, 702}, 1, DType::kFloat64);
  const Tensors first = compiled({x});
  for (int call = 0; call < 3; ++call) {
    const Tensors again = compiled({x});
    for (std::size_t i = 0; i < first.size(); ++i) EXPECT_TRUE(is_identical(again[i], first[i]));
  }
}

TEST(PlansOnGpus, CompileOnceForThreadsOnStreamsOfTheirOwn) {
  const Function function = [](const Tensors& x) { return Tensors{sigmoid(x[0] - 7) / x[0]}; };
  const Tensor x = constant({1000}, 1);
  const Tensor expected = function({x})[0];
  cuda::synchronize();
  const CompiledFunction compiled = strictly(function);
  const std::int64_t before = compilations();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const cuda::StreamGuard guard(cuda::Stream::create());
      for (int call = 0; call < 3; ++call) EXPECT_TRUE(is_identical(compiled({x})[0], expected));
    });
  }
  threads.clear();
  EXPECT_EQ(compilations(), before + 1);
}

TEST(PlansOnGpus, KeepEachDevicesLoopsApart) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "There is no second GPU.";
  const Device second("cuda:1");
  const jit::Graph graph = checked_graph(
      [&](const Tensors& x) {
        const Tensor here = tanh(x[0]) * x[0];
        return Tensors{here, tanh(x[1]) * x[1], to(here, second)};
      },
      {variable({64}, 1), replicate(variable({64}, 2), second).requires_grad_()});
  EXPECT_EQ(loops_in(graph), 2) << graph;
}

}  // namespace
}  // namespace tessera::harness
