// When a plan is used, when a function is traced again, and when it runs eagerly.

#include <optional>
#include <string>
#include <thread>
#include <tuple>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#include "tessera/core/generator.h"
#include "tessera/nn/batch_norm.h"
#include "tessera/nn/checkpoint.h"
#include "tessera/nn/dropout.h"
#include "tessera/nn/linear.h"
#include "tessera/ops/add.h"
#include "tessera/ops/batch_norm.h"
#include "tessera/ops/binary_cross_entropy.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/index.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/normalize.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/remainder.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Net : nn::Module {
  Tensor forward(const Tensor& x) const {
    return drop.forward(relu(norm.forward(layer.forward(x))) * scale);
  }

  nn::Linear& layer = register_module("layer", nn::Linear(6, 5));
  nn::BatchNorm1d& norm = register_module("norm", nn::BatchNorm1d(5));
  nn::Dropout& drop = register_module("drop", nn::Dropout());
  Tensor& scale = register_buffer("scale", tensor(2.F));
};

TEST(Guards, EachKindOfInputHasAPlanOfItsOwn) {
  int traces = 0;
  const auto scaled = jit::compile([&](const Tensor& x, double factor, const std::string& mode) {
    ++traces;
    return mode == "add" ? x + factor : x * factor;
  });
  const Tensor x = tensor({{1.F, 2.F}, {3.F, 4.F}});
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(has_elements(scaled(x, 2, "add"), {{3, 4}, {5, 6}}));
    EXPECT_TRUE(has_elements(scaled(x * 2, 2, "add"), {{4, 6}, {8, 10}}));
    EXPECT_TRUE(has_elements(scaled(x, 2, "mul"), {{2, 4}, {6, 8}}));
    EXPECT_TRUE(is_identical(scaled(x, 0.0, "mul"), x * 0.0));
    EXPECT_TRUE(is_identical(scaled(x, -0.0, "mul"), x * -0.0));
    EXPECT_TRUE(has_elements(scaled(t(x), 2, "add"), {{3, 5}, {4, 6}}));
    EXPECT_TRUE(has_elements(scaled(tensor({1.F}), 2, "add"), {3}));
    EXPECT_EQ(scaled(tensor({1.}, {.dtype = DType::kFloat64}), 2, "add").dtype(), DType::kFloat64);
    EXPECT_TRUE(scaled(x.detach().requires_grad_(), 2, "add").requires_grad());
    const NoGradGuard no_grad;
    EXPECT_FALSE(scaled(x.detach().requires_grad_(), 2, "add").requires_grad());
    EXPECT_EQ(traces, 9);
  }
}

TEST(Guards, PlansAreBoundedAndCanBeFrozen) {
  int calls = 0;
  const auto twice =
      jit::compile([&](const Tensor& x) { return ++calls, x + x; }, {.max_plans = 2});
  const auto run = [&] {
    for (const std::int64_t size : {1, 2, 1, 3, 1}) twice(variable({size}, 1));
  };
  EXPECT_THAT(warnings_of(run), ElementsAre(HasSubstr("more than max_plans = 2")));
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(twice.plan_count(), 2);

  twice.freeze();
  for (const std::int64_t size : {1, 2, 2, 3}) {
    const Tensor x = variable({size}, 2);
    EXPECT_TRUE(is_identical(twice(x), x + x));
  }
  EXPECT_EQ(calls, 5);
  twice.clear();
  EXPECT_TRUE(throws([&] { twice.graph(); }, "graph: the function has not been traced"));
  EXPECT_TRUE(throws([] { jit::compile([] {}, {.max_plans = 0}); }, "max_plans must be positive"));
}

TEST(Guards, TheSwitchTurnsFusionOff) {
  const auto twice = jit::compile([](const Tensor& x) { return x + x; });
  const Tensor x = variable({3}, 1);
  EXPECT_EQ(twice(x).grad_fn_name(), "CompiledBackward");
  jit::set_fusion_enabled(false);
  EXPECT_EQ(twice(x).grad_fn_name(), "AddBackward0");
  jit::set_fusion_enabled(true);
}

struct Pair {
  Tensor first;
  std::optional<Tensor> second;
  int power = 1;
};

TEST(Signatures, StructsListsAndUndefinedTensorsPassThrough) {
  const auto mix = jit::compile([](const Pair& pair, TensorList more) {
    Tensor total = pair.first * pair.power + pair.second.value_or(pair.first);
    for (const Tensor& one : more) total = one.defined() ? total + one : total;
    return std::tuple(Pair{total, std::nullopt, 7}, Tensor(), pair.first);
  });
  const Tensor one = tensor({1.F});
  for (int round = 0; round < 2; ++round) {
    const auto [pair, none, same] = mix({one, one * 5, 2}, {one, Tensor(), one});
    EXPECT_TRUE(has_elements(pair.first, {9}));
    EXPECT_EQ(pair.power, 7);
    EXPECT_FALSE(pair.second || none.defined());
    EXPECT_TRUE(same.is_same(one));
    EXPECT_TRUE(has_elements(std::get<0>(mix({one, std::nullopt, 2}, {})).first, {3}));
  }
  EXPECT_EQ(mix.plan_count(), 2);
}

TEST(Signatures, ATensorThatIsPassedTwiceOrAlsoCapturedIsNotTakenForOne) {
  const Tensor w = tensor({2.F}).requires_grad_();
  const auto f = jit::compile([&](const Tensor& a, const Tensor& b) { return a * w - b; });
  f(w, w).backward();
  EXPECT_TRUE(has_elements(w.grad(), {3}));
  EXPECT_TRUE(has_elements(f(tensor({5.F}).requires_grad_(), tensor({1.F}).requires_grad_()), {9}));
  EXPECT_EQ(f.plan_count(), 1);
}

TEST(Modules, TrainAsTheyDoEagerly) {
  Net eager;
  Net net;
  net.load_state_dict(eager.state_dict());
  const auto compiled = jit::compile(net, {.strict = true});
  for (int step = 0; step < 6; ++step) {
    const Tensor x = variable({8, 6}, step).detach();
    for (Net* const one : {&eager, &net}) {
      one->train(step % 3 != 2);
      one->zero_grad();
      manual_seed(step);
      sum(sigmoid(one == &net ? compiled(x) : one->forward(x))).backward();
      const NoGradGuard no_grad;
      for (const Tensor& parameter : one->parameters()) sub_(parameter, parameter.grad() * 0.1);
    }
    const TensorDict expected = eager.state_dict();
    for (const auto& [name, value] : net.state_dict()) {
      EXPECT_TRUE(is_close(value, expected.at(name), kSummed)) << name << " at step " << step;
    }
  }
  EXPECT_EQ(compiled.plan_count(), 2);
}

TEST(Modules, StepsWithStatisticsOfTheirOwnShareOnePlan) {
  constexpr int kSteps = 20;
  const auto step = [](const Tensor& h, const Tensor& mean, const Tensor& variance) {
    return sigmoid(batch_norm(h, mean, variance, {.training = true}));
  };
  const auto compiled = jit::compile(step, {.strict = true});
  const auto statistics_after = [](const auto& f) {
    Tensor all = uniform({2, kSteps, 3}, 1, 2).make(DType::kFloat32, 1);
    Tensor h = variable({5, 3}, 2);
    for (int i = 0; i < kSteps; ++i) h = f(h, index(all, {0, i}), index(all, {1, i}));
    return all;
  };
  EXPECT_TRUE(is_identical(statistics_after(compiled), statistics_after(step)));
  EXPECT_EQ(compiled.plan_count(), 1);
}

TEST(Modules, ThatAreCapturedAreWatchedToo) {
  Net net;
  net.eval();
  const auto compiled = jit::compile([&](const Tensor& x) { return net.forward(x); });
  const Tensor x = variable({8, 6}, 1).detach();
  const auto expect_current = [&](const Tensor& input) {
    const Tensor result = compiled(input);
    EXPECT_TRUE(is_identical(result, net.forward(input)));
    EXPECT_EQ(result.requires_grad(), net.layer.weight.requires_grad());
  };
  expect_current(x);
  const Tensor old = std::exchange(net.scale, tensor(-3.F));
  expect_current(x);
  EXPECT_EQ(compiled.plan_count(), 1);
  net.requires_grad_(false);
  expect_current(x);
  net.to(DType::kFloat64);
  EXPECT_TRUE(throws([&] { compiled(x); }, "float64"));
}

TEST(Modules, ABiasThatComesLaterIsSeen) {
  nn::Linear layer(3, 2, {.bias = false});
  const auto compiled = jit::compile(layer);
  const Tensor x = variable({4, 3}, 1);
  compiled(x);
  layer.bias = variable({2}, 2);
  EXPECT_TRUE(is_identical(compiled(x), layer.forward(x)));
}

TEST(Modules, OneThatAssignsToABufferRunsEagerly) {
  struct Counter : nn::Module {
    Tensor forward(const Tensor& x) const { return total = total + x; }

    Tensor& total = register_buffer("total", tensor(1.F));
  } counter;
  const auto compiled = jit::compile(counter);
  const auto run = [&] {
    for (const int expected : {3, 5, 7}) EXPECT_TRUE(has_elements(compiled(tensor(2.F)), expected));
  };
  EXPECT_THAT(warnings_of(run), ElementsAre(HasSubstr("assigns to a parameter or buffer")));
}

TEST(Threads, CallOneFunctionAtOnce) {
  const Tensor w = variable({300}, 0);
  const auto eager = [&](const Tensor& x) { return sigmoid(x * w) * x; };
  const auto compiled = jit::compile(eager, {.max_plans = 2});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 0; i < 30; ++i) {
        const Tensor x = variable({1 + (i + thread) % 3, 300}, i);
        const Tensor y = compiled(x);
        EXPECT_TRUE(is_identical(y, eager(x)));
        sum(y).backward();
      }
    });
  }
}

TEST(Fallback, AValueIsNeverBakedIn) {
  const std::vector<std::function<Tensor(const Tensor&)>> readers = {
      [](const Tensor& x) { return x * sum(x).item<float>(); },
      [](const Tensor& x) { return x * x.to_vector<float>()[0]; },
      [](const Tensor& x) { return x * *x.data<float>(); },
      [](const Tensor& x) { return index(x, {x > 1}); },
      [](const Tensor& x) {
        try {
          return x * x.to_vector<float>()[1];
        } catch (const Error&) {
          return x;
        }
      }};
  for (const auto& reader : readers) {
    const auto compiled = jit::compile(reader);
    const auto run = [&] {
      for (const Tensor& x : {tensor({1.F, 2.F}), tensor({3.F, 5.F})}) {
        EXPECT_TRUE(is_identical(compiled(x), reader(x)));
      }
    };
    EXPECT_THAT(warnings_of(run), ElementsAre(HasSubstr("compile: the function runs eagerly")));
    EXPECT_TRUE(throws([&] { jit::compile(reader, {.strict = true})(tensor({1.F, 2.F})); },
                       "compile: the function cannot be traced, since it "));
  }
}

TEST(Checks, OfValuesAreMadeAtEachCall) {
  const Tensor valid = tensor({0.25F, 0.5F}).requires_grad_();
  for (const Reduction reduction : {Reduction::kMean, Reduction::kNone}) {
    const Function loss = [=](const Tensors& x) {
      return Tensors{binary_cross_entropy(x[0] * 1.5, x[1], {.reduction = reduction})};
    };
    const CompiledFunction compiled = strictly(loss);
    EXPECT_TRUE(agrees(loss, compiled, {valid, valid}));
    EXPECT_TRUE(throws([&] { compiled({valid * 2, valid}); },
                       "binary_cross_entropy: the elements of input must be in [0, 1], got 1.5"));
    EXPECT_EQ(compiled.plan_count(), 1);
  }
  const auto rest = jit::compile(
      [](const Tensor& a, const Tensor& b) { return remainder(a, b - 1) + remainder(a, 2); },
      {.strict = true});
  EXPECT_TRUE(has_elements(rest(tensor({7, 8}), tensor({5, 4})), {4, 2}));
  EXPECT_TRUE(
      throws([&] { rest(tensor({7, 8}), tensor({5, 1})); }, "remainder: integer division by zero"));
}

TEST(Checks, NormalizeIsTracedForNormsThatOverflowToo) {
  const Function unit = [](const Tensors& x) { return Tensors{normalize(x[0], {.p = 1})}; };
  const CompiledFunction compiled = strictly(unit);
  EXPECT_TRUE(agrees(unit, compiled, {tensor({{1.F, 3.F}}).requires_grad_()}));
  EXPECT_TRUE(has_elements(compiled({tensor({{3e38F, 3e38F}}).requires_grad_()})[0], {{0.5, 0.5}}));
  EXPECT_EQ(compiled.plan_count(), 1);
}

TEST(FirstCall, LeavesRealValuesInATableThatTheFunctionMakesOnce) {
  const Tensor w = variable({200, 300}, 1).detach();
  for (const bool reads_value : {false, true}) {
    Tensor table;
    const auto f = jit::compile([&](const Tensor& x) {
      if (!table.defined()) table = sigmoid(w * 2) + 1;
      return x * table * (reads_value ? x.item<float>() : 1);
    });
    const auto run = [&] {
      EXPECT_TRUE(is_identical(f(tensor(1.F)), sigmoid(w * 2) + 1));
      EXPECT_TRUE(is_identical(f(tensor({1.F})), sigmoid(w * 2) + 1));
    };
    EXPECT_EQ(warnings_of(run).size(), reads_value ? 2 : 0);
  }
}

TEST(Fallback, WhatATraceWroteOrDrewHappensOnce) {
  const Function function = [](const Tensors& x) {
    add_(x[0], 1);
    const Tensor y = dropout(x[0]);
    return Tensors{y * sum(y).item<float>()};
  };
  const auto run = [&] {
    EXPECT_TRUE(agrees(function, CompiledFunction(function), {variable({40}, 1).detach()}));
  };
  EXPECT_THAT(warnings_of(run), ElementsAre(HasSubstr("reads the elements of a tensor")));
}

TEST(Fallback, AnErrorIsEagerModesAndLeavesNoPlan) {
  const auto f = jit::compile([](const Tensor& a, const Tensor& b) { return a + b; });
  EXPECT_TRUE(
      throws([&] { f(variable({2}, 1), variable({3}, 1)); }, "add: the shapes must broadcast"));
  EXPECT_EQ(f.plan_count(), 0);

  const auto pick =
      jit::compile([](const Tensor& x, const Tensor& i) { return index(x * 2, {i}); });
  EXPECT_TRUE(has_elements(pick(tensor({1, 2}), tensor({1, 1})), {4, 4}));
  EXPECT_TRUE(throws([&] { pick(tensor({1, 2}), tensor({1, 2})); }, "got 2"));
}

TEST(Nesting, AnInnerFunctionFusesIntoTheOuterAndACheckpointRunsItEagerly) {
  const auto inner = jit::compile([](const Tensor& x) { return sigmoid(x) * x; });
  const Function outer = [&](const Tensors& x) { return Tensors{inner(x[0] + 1) * 2}; };
  const CompiledFunction compiled = strictly(outer);
  EXPECT_TRUE(agrees(outer, compiled, {variable({9}, 1)}));
  EXPECT_EQ(outline(compiled.graph().forward), "fused");

  const Tensor x = variable({9}, 2);
  const Tensor y = x.detach().requires_grad_();
  sum(nn::checkpoint(inner, x)).backward();
  sum(sigmoid(y) * y).backward();
  EXPECT_TRUE(is_identical(x.grad(), y.grad()));
}

}  // namespace
}  // namespace tessera::harness
