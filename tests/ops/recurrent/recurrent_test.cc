// The fused operators against the same mathematics in separate ones, on random shapes, and what the
// records cannot say.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/generator.h"
#include "tessera/core/memory.h"
#include "tessera/ops/add.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/forget_mult.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/lstm.h"
#include "tessera/ops/lstm_cell.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using Tensors = std::vector<Tensor>;

class Cases {
 public:
  std::int64_t up_to(std::int64_t high) { return 1 + static_cast<std::int64_t>(random_() % high); }

  Tensor leaf(IntList sizes, double low = -0.3, double high = 0.3) {
    const Layout layout = up_to(2) == 1 ? Layout::kContiguous
                                        : kStridedLayouts.at(random_() % kStridedLayouts.size());
    return with_layout(uniform(sizes, low, high).make(dtype, random_()), layout).requires_grad_();
  }

  // The two lists of results agree, and so do their gradients.
  void expect_same(const Tensors& actual, const Tensors& expected, const Tensors& leaves) {
    constexpr Tolerance kTolerance = {.absolute = 64};
    Tensors incoming;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(is_close(actual[i], expected[i], kTolerance)) << "result " << i;
      incoming.push_back(leaf(actual[i].sizes()).detach());
    }
    const Tensors ours = autograd::grad(actual, leaves, {.grad_outputs = incoming});
    const Tensors theirs = autograd::grad(expected, leaves, {.grad_outputs = incoming});
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      EXPECT_TRUE(is_close(ours[i], theirs[i], kTolerance)) << "gradient " << i;
    }
  }

  DType dtype = DType::kFloat32;

 private:
  std::mt19937_64 random_{5};  // NOLINT(bugprone-random-generator-seed): the same cases every run
};

// `weights` is w_ih, w_hh, b_ih, b_hh and perhaps w_hr.
Tensors separate_step(const Tensor& x, const Tensors& state, TensorList weights) {
  const Tensors gates = chunk(
      linear(x, weights[0], weights[2]) + linear(state[0], weights[1], weights[3]), 4, {.dim = 1});
  const Tensor c = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * tanh(gates[2]);
  const Tensor h = sigmoid(gates[3]) * tanh(c);
  return {weights.size() > 4 ? linear(h, weights[4]) : h, c};
}

// Moves `state` through a packed sequence, and returns the output.
Tensor separate_steps(const Tensor& data, const Ints& counts, Tensors& state, TensorList weights,
                      bool reverse) {
  Tensors outputs(counts.size());
  for (std::size_t step = 0; step < counts.size(); ++step) {
    const std::size_t t = reverse ? counts.size() - 1 - step : step;
    const std::int64_t n = counts[t];
    const Tensor x = narrow(data, 0, std::reduce(counts.begin(), counts.begin() + t), n);
    const Tensors next =
        separate_step(x, {narrow(state[0], 0, 0, n), narrow(state[1], 0, 0, n)}, weights);
    outputs[t] = next[0];
    for (const int i : {0, 1}) state[i] = cat({next[i], narrow(state[i], 0, n, counts[0] - n)});
  }
  return cat(outputs);
}

Tensors draw_weights(Cases& cases, std::int64_t features, std::int64_t hidden, std::int64_t width) {
  Tensors weights = {cases.leaf({4 * hidden, features}), cases.leaf({4 * hidden, width}),
                     cases.leaf({4 * hidden}), cases.leaf({4 * hidden})};
  if (width != hidden) weights.push_back(cases.leaf({width, hidden}));
  return weights;
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(LstmCell, AgreesWithSeparateOperatorsOverSeveralSteps) {
  Cases cases;
  for_each_instruction_set([&] {
    for (int trial = 0; trial < 12; ++trial) {
      cases.dtype = trial % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
      const std::int64_t hidden = cases.up_to(90);
      const Tensor x = cases.leaf({cases.up_to(40), cases.up_to(30)});
      const Tensors w = draw_weights(cases, x.size(1), hidden, hidden);
      const Tensors start = {cases.leaf({x.size(0), hidden}), cases.leaf({x.size(0), hidden})};
      Tensors fused = start;
      Tensors separate = start;
      for (int step = 0; step < 3; ++step) {
        const auto [h, c] = lstm_cell(x, fused, w[0], w[1], w[2], w[3]);
        fused = {h, c};
        separate = separate_step(x, separate, w);
      }
      cases.expect_same(fused, separate, joined(joined(w, start), {x}));
    }
  });
}

TEST(LstmCell, AllStepsShareOneGradientBufferPerWeight) {
  Cases cases;
  const Tensor x = uniform({1, 256}).make();
  const Tensors w = draw_weights(cases, 256, 256, 256);
  LstmCellResult state = {x, x};
  for (int step = 0; step < 5; ++step) state = lstm_cell(x, {state.h, state.c}, w[0], w[1]);
  const Tensor loss = sum(state.h);
  const std::int64_t before = memory_stats().allocated_bytes;
  reset_peak_memory_stats();
  loss.backward();
  const std::int64_t weight_bytes = w[0].numel() * w[0].element_size();
  EXPECT_LT(memory_stats().peak_allocated_bytes - before, weight_bytes * 5 / 2);
}

TEST(LstmCell, ClosedAndSaturatedGatesStopAnInfiniteState) {
  for (const bool recorded : {false, true}) {
    const Tensor w = uniform({4, 1}, 0, 0).make();
    for (const float forget : {-1e4F, 0.0F}) {
      const Tensor bias = tensor({1e4F, forget, 1e4F, 1e4F}).requires_grad_();
      const Tensor zero = literal({{0}}).make();
      const auto [h, c] = lstm_cell(zero, {zero, literal({{kInf}}).make()}, w, w, bias);
      EXPECT_TRUE(has_elements(c, {{forget == 0 ? kInf : 1}}, {.relative = 8}));
      EXPECT_TRUE(has_elements(autograd::grad(sum(h), bias, {.create_graph = recorded})[0],
                               {0, 0, 0, 0}, {.absolute = 8}));
    }
  }
}

// The weights are packed for many steps of a few rows.
Ints draw_batch_sizes(Cases& cases, int trial, bool packs_weights) {
  Ints counts(packs_weights ? 16 : cases.up_to(trial % 2 == 0 ? 4 : 12));
  for (std::int64_t& count : counts) {
    count = packs_weights ? 6 + cases.up_to(2) : cases.up_to(trial % 3 == 0 ? 3 : 45);
  }
  std::ranges::sort(counts, std::greater());
  return counts;
}

TEST(Lstm, AgreesWithSeparateOperatorsOnRandomPackedSequences) {
  Cases cases;
  for_each_instruction_set([&] {
    for (int trial = 0; trial < 20; ++trial) {
      cases.dtype = trial % 4 == 0 ? DType::kFloat64 : DType::kFloat32;
      const bool packs_weights = trial >= 16;
      const Ints counts = draw_batch_sizes(cases, trial, packs_weights);
      const std::int64_t hidden = packs_weights ? 63 + cases.up_to(9) : cases.up_to(110);
      const std::int64_t width = cases.up_to(2) == 1 ? hidden : cases.up_to(40);
      const Tensor x = cases.leaf({std::reduce(counts.begin(), counts.end()), cases.up_to(20)});
      const Tensors hx = {cases.leaf({2, counts[0], width}), cases.leaf({2, counts[0], hidden})};
      Tensors params;
      Tensors outputs;
      std::vector<Tensors> states;
      for (const int d : {0, 1}) {
        const Tensors weights = draw_weights(cases, x.size(1), hidden, width);
        params = joined(params, weights);
        states.push_back({select(hx[0], 0, d), select(hx[1], 0, d)});
        outputs.push_back(separate_steps(x, counts, states.back(), weights, d == 1));
      }
      const auto run = [&] { return lstm(x, tensor(counts), hx, params, true, 1, 0, false, true); };
      const auto [output, h_n, c_n] = run();
      cases.expect_same({output, h_n, c_n},
                        {cat(outputs, 1), stack({states[0][0], states[1][0]}),
                         stack({states[0][1], states[1][1]})},
                        joined(joined(params, hx), {x}));
      const NoGradGuard no_grad;
      EXPECT_TRUE(is_identical(run().output, output));
    }
  });
}

TEST(Lstm, DropsOutBetweenLayersOnly) {
  Cases cases;
  const Tensor x = cases.leaf({4, 3, 5});
  const Tensor h = cases.leaf({1, 3, 5});
  const Tensors w = draw_weights(cases, 5, 5, 5);
  const auto layer = [&](const Tensor& input) {
    return lstm(input, {h, h}, w, true, 1, 0.4, true, false, false).output;
  };
  manual_seed(3);
  const Tensor expected = layer(dropout(layer(x), {.p = 0.4}));
  manual_seed(3);
  const Tensor both = cat({h, h});
  const Tensor actual =
      lstm(x, {both, both}, joined(w, w), true, 2, 0.4, true, false, false).output;
  cases.expect_same({actual}, {expected}, joined(w, {x, h}));
}

TEST(ForgetMult, AgreesWithALoopOverSteps) {
  Cases cases;
  for_each_instruction_set([&] {
    for (int trial = 0; trial < 24; ++trial) {
      cases.dtype = trial % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
      const Ints sizes = trial % 3 == 0 ? Ints{cases.up_to(300), cases.up_to(4), cases.up_to(9)}
                                        : Ints{cases.up_to(24), cases.up_to(5), cases.up_to(900)};
      const Tensor f = cases.leaf(sizes, 0, 1);
      const Tensor z = cases.leaf(sizes);
      const Tensor c0 = cases.leaf({sizes[1], sizes[2]});
      Tensors steps;
      for (std::int64_t t = 0; t < sizes[0]; ++t) {
        const Tensor gate = select(f, 0, t);
        steps.push_back(gate * select(z, 0, t) + (1 - gate) * (t == 0 ? c0 : steps.back()));
      }
      cases.expect_same({forget_mult(f, z, c0)}, {stack(steps)}, {f, z, c0});
    }
  });
}

TEST(ForgetMult, ATermOfWeightZeroAddsZero) {
  const Tensor f = literal({1, 0, 1}).make().requires_grad_();
  const Tensor z = literal({2, kInf, 3}).make().requires_grad_();
  const Tensor c0 = literal(kNaN).make().requires_grad_();
  EXPECT_TRUE(has_elements(forget_mult(f, z, c0), {2, 2, 3}));
  for (const bool recorded : {false, true}) {
    const Tensors grads =
        autograd::grad(forget_mult(f, z, c0), {f, z, c0},
                       {.grad_outputs = {literal({0, 0, 1}).make()}, .create_graph = recorded});
    EXPECT_TRUE(has_elements(grads[0], {0, 0, 1}));
    EXPECT_TRUE(has_elements(grads[1], {0, 0, 1}));
    EXPECT_TRUE(has_elements(grads[2], 0));
  }
}

TEST(ForgetMult, DoesNotOverflowOnTheWay) {
  const Tensor f = literal({0.5}).make().requires_grad_();
  for (const bool recorded : {false, true}) {
    const Tensor c = forget_mult(f, literal({3e38}).make(), literal(-3e38).make());
    EXPECT_TRUE(has_elements(c, {0}));
    EXPECT_TRUE(
        has_elements(autograd::grad(sum(c) * 0.25, f, {.create_graph = recorded})[0], {1.5e38}));
  }
}

// In bfloat16, 1 - 2^-10 is 1, and the state would never move.
TEST(ForgetMult, CarriesTheStateOf16BitFloatsInFloat32) {
  const Tensor f = uniform({1024}, 0x1p-10, 0x1p-10).make(DType::kBFloat16);
  const Tensor c = forget_mult(f, f * 0, literal(1).make(DType::kBFloat16));
  EXPECT_TRUE(has_elements(select(c, 0, -1), 0.3677, {.relative = 1}));
}

}  // namespace
}  // namespace tessera::harness
