// Views, writes and gradients mean in a compiled function what they mean outside.

#include <string_view>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/generator.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/log.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/wrapper/listener.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

void expect_agreement(const Function& function, const Tensors& inputs) {
  EXPECT_TRUE(agrees(function, strictly(function), inputs));
}

struct TanhCounter final : internal::CallListener {
  void begin(const internal::OperatorCall& call) override {
    if (std::string_view(call.op->name) == "tanh") ++count;
  }

  int count = 0;
};

TEST(Writes, AReadBeforeAWriteGetsTheOldValues) {
  expect_agreement(
      [](const Tensors& x) {
        const Tensor before = x[0] * 2;
        const Tensor left = narrow(x[0], 1, 0, 3);
        const Tensor right = narrow(x[0], 1, 3, 3);
        const Tensor kept = clone(left);
        copy_(left, right);
        copy_(right, kept);
        add_(x[0], t(x[0]));
        add_(narrow(x[0], 0, 1, 5), narrow(x[0], 0, 0, 5));
        return Tensors{before + x[0]};
      },
      {variable({6, 6}, 1).detach()});
}

TEST(Writes, ThroughViewsOfALocalTensorDifferentiate) {
  expect_agreement(
      [](const Tensors& x) {
        const Tensor y = zeros({4, 5});
        const Tensor row = select(y, 0, 2);
        for (int i = 0; i < 3; ++i) copy_(select(y, 0, i), tanh(select(x[0], 1, i)));
        mul_(select(y, 1, 1), 3);
        return Tensors{y * row};
      },
      {variable({5, 3}, 1)});
}

TEST(Writes, ToOverlappingArgumentsRunEagerly) {
  const auto f = jit::compile([](const Tensor& a, const Tensor& b) { return add_(a, 1), b * 2; });
  const Tensor x = tensor({1.F, 2.F});
  EXPECT_TRUE(has_elements(f(x, tensor({5.F, 6.F})), {10, 12}));
  EXPECT_TRUE(has_elements(f(x, x), {6, 8}));
}

TEST(Writes, ToAnArgumentWithAHistoryRunEagerly) {
  const auto f = jit::compile([](const Tensor& a) { mul_(a, 3); });
  const Tensor x = tensor({2.F}).requires_grad_();
  const Tensor y = x * 5;
  EXPECT_EQ(warnings_of([&] { f(y); }).size(), 1);
  y.backward();
  EXPECT_TRUE(has_elements(y, {30}));
  EXPECT_TRUE(has_elements(x.grad(), {15}));
}

TEST(Writes, ByAPlanAndAfterOneAreNoticedByBackward) {
  const auto bump = jit::compile([](const Tensor& a) { add_(a, 1); });
  const auto product = jit::compile([](const Tensor& a, const Tensor& b) { return sum(a * b); });
  const Tensor b = tensor({1.F, 2.F});
  bump(b);
  const Tensor y = product(variable({2}, 1), b);
  bump(b);
  EXPECT_TRUE(throws([&] { y.backward(); }, "has since been modified in place"));
}

TEST(Results, MayBeViewsRepeatsAndConstants) {
  const Function function = [](const Tensors& x) {
    const Tensor y = exp(x[0]);
    return Tensors{y, select(y, 0, 1), y, y.detach(), t(x[0]), x[0], tensor({1.F, 2.F})};
  };
  expect_agreement(function, {variable({3, 4}, 1)});

  const CompiledFunction compiled = strictly(function);
  const Tensor x = variable({3, 4}, 1).detach();
  const Tensors first = compiled({x});
  EXPECT_EQ(first[1].data<float>(), first[0].data<float>() + 4);
  EXPECT_EQ(first[4].data_ptr(), x.data_ptr());
  add_(first[6], 1);
  EXPECT_TRUE(has_elements(compiled({x})[6], {1, 2}));
}

TEST(Results, AViewOfAnInputFollowsLaterWritesToIt) {
  const Tensor w = tensor({{1.F, 2.F}}).requires_grad_();
  const Tensor h = w * 1;
  const Tensor view = strictly([](const Tensors& x) { return Tensors{t(x[0])}; })({h})[0];
  mul_(h, 3);
  sum(view).backward();
  EXPECT_TRUE(has_elements(w.grad(), {{3, 3}}));
}

TEST(Gradients, ByAParameterThatTheFunctionWritesToDifferentiateAgain) {
  const Tensor w = tensor(1.F).requires_grad_();
  const auto f = jit::compile([&](const Tensor& x) {
    {
      const NoGradGuard no_grad;
      add_(w, 2);
    }
    return w * w * x;
  });
  const Tensor x = tensor(5.F).requires_grad_();
  EXPECT_EQ(
      warnings_of([&] { autograd::grad(f(x), x, {.create_graph = true})[0].backward(); }).size(),
      1);
  EXPECT_TRUE(has_elements(w.grad(), 6));
}

TEST(Gradients, OfAnUnusedResultAreNoZeros) {
  const auto f =
      jit::compile([](const Tensor& x, const Tensor& y) { return std::pair(log(x) * y, x * 2); });
  const Tensors x = {tensor({0.F}).requires_grad_(), tensor({1.F}).requires_grad_()};
  f(x[0], x[1]).second.backward();
  EXPECT_TRUE(has_elements(x[0].grad(), {2}));
  EXPECT_FALSE(x[1].grad().defined());
}

TEST(Gradients, OfSomeResultsComeFromTheFusedPass) {
  const Function function = [](const Tensors& x) {
    const Tensor c = tanh(linear(x[0], x[1]));
    return Tensors{c * x[2], c};
  };
  const Tensors x = {variable({3, 4}, 1), variable({5, 4}, 2), variable({5}, 3)};
  const Tensor incoming = variable({3, 5}, 4).detach();
  const CompiledFunction compiled = strictly(function);
  for (const int used : {0, 1}) {
    const auto gradients_of = [&](const Tensor& result) {
      return autograd::grad(result, x, {.grad_outputs = {incoming}, .allow_unused = true});
    };
    const Tensor result = compiled(x)[used];
    TanhCounter calls;
    const internal::Listening listening(calls);
    const Tensors actual = gradients_of(result);
    EXPECT_EQ(calls.count, 0);
    const Tensors expected = gradients_of(function(x)[used]);
    EXPECT_EQ(calls.count, 1);
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_EQ(actual[i].defined(), expected[i].defined());
      EXPECT_TRUE(!actual[i].defined() || is_close(actual[i], expected[i], kSummed));
    }
  }
}

TEST(Gradients, OfASharedWeightAddUpOverSteps) {
  const Function step = [](const Tensors& x) { return Tensors{tanh(linear(x[0], x[1], x[2]))}; };
  const CompiledFunction compiled = strictly(step);
  const Tensors x = {variable({3, 4}, 1),
                     with_layout(variable({4, 4}, 2), Layout::kTransposed).requires_grad_(),
                     variable({4}, 3)};
  const auto gradients_of = [&](const Function& f) {
    Tensor h = x[0];
    for (int i = 0; i < 5; ++i) h = f({h, x[1], x[2]})[0];
    return autograd::grad(sum(h), x);
  };
  const Tensors actual = gradients_of(compiled);
  const Tensors expected = gradients_of(step);
  for (std::size_t i = 0; i < x.size(); ++i) EXPECT_TRUE(is_close(actual[i], expected[i], kSummed));
}

TEST(Gradients, HooksOfACapturedTensorSeeOnlyRealOnes) {
  const Tensor w = variable({2}, 1);
  int calls = 0;
  w.register_hook([&](const Tensor&) { return ++calls, Tensor(); });
  const Tensor doubled = w * 2;
  const auto f = jit::compile([&](const Tensor& x) { return sum(x * w + doubled); });
  const Tensor y = f(tensor({3.F, 4.F}));
  EXPECT_EQ(calls, 0);
  y.backward();
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(has_elements(w.grad(), {5, 6}));
  EXPECT_TRUE(throws([&] { y.backward(); }, "retain_graph"));
}

TEST(Gradients, DifferentiateAgainWithTheSameMaskAndState) {
  const Function function = [](const Tensors& x) {
    const Tensor y = dropout(sigmoid(linear(x[0], x[1]) + x[2])) * sum(x[0].detach() * x[0]);
    add_(x[2], 1);
    return Tensors{y * y};
  };
  const auto curvature_of = [](const Function& f) {
    const Tensors x = {variable({3, 4}, 1), variable({5, 4}, 2)};
    const Tensor state = variable({5}, 3).detach();
    manual_seed(4);
    const Tensors slopes =
        autograd::grad(sum(f({x[0], x[1], state})[0]), x, {.create_graph = true});
    Tensors result = autograd::grad(sum(slopes[0] * slopes[0]) + sum(slopes[1]), x);
    result.push_back(state);
    return result;
  };
  const Tensors actual = curvature_of(strictly(function));
  const Tensors expected = curvature_of(function);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_close(actual[i], expected[i], kSummed));
}

}  // namespace
}  // namespace tessera::harness
