#include "tessera/diagnostics/anomaly_mode.h"

#include <cmath>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/diagnostics/profiler.h"
#include "tessera/jit/compile.h"
#include "tessera/ops/add.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/log.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::has_elements;
using harness::throws;

Tensor leaf(const internal::Literal& values) { return tensor(values, {.requires_grad = true}); }

// 0 / 0 in the gradient of the second root.
Tensor two_roots(const Tensor& x) {
  const Tensor first = sqrt(x + 1);
  return sum(first + sqrt(x) * 0);
}

TEST(AnomalyMode, NamesTheForwardCall) {
  const Tensor x = leaf({0.f, 1.f, 4.f});
  {
    const AnomalyMode anomaly_mode;
    const AnomalyMode nested;
    EXPECT_TRUE(throws([&] { two_roots(x).backward(); },
                       "backward: the gradient of sqrt(float32[3]) has become NaN, in "
                       "SqrtBackward0. That was call 2 of sqrt in this AnomalyMode."));
    EXPECT_FALSE(x.grad().defined());
  }
  two_roots(x).backward();
  EXPECT_TRUE(std::isnan(x.grad().to_vector<float>()[0]));
}

// The gradient of a shared weight is otherwise added up later.
TEST(AnomalyMode, NamesTheStepThatSpoilsASharedWeight) {
  const Tensor weight = harness::uniform({64, 64}).make().requires_grad_();
  const AnomalyMode anomaly_mode;
  Tensor total = tensor(0.f);
  for (const double value : {1.0, 1.0, static_cast<double>(harness::kInf), 1.0}) {
    total = total + sum(linear(harness::uniform({1, 64}, 1, 1).make() * value, weight) * 0);
  }
  EXPECT_TRUE(throws([&] { total.backward(); }, "That was call 3 of linear"));
}

TEST(AnomalyMode, LetsInfinitiesAndSoundGradientsPass) {
  const Tensor x = leaf({0.f, 4.f});
  const AnomalyMode anomaly_mode;
  sum(sqrt(x)).backward();
  EXPECT_TRUE(has_elements(x.grad(), {harness::kInf, 0.25}));
}

TEST(AnomalyMode, NamesTheCompositeThatTheProgramCalled) {
  const Tensor x = leaf({{1.f, 1.f}});
  const AnomalyMode anomaly_mode;
  EXPECT_TRUE(throws([&] { sum(layer_norm(x, {2}, {.eps = 0})).backward(); },
                     "the gradient of layer_norm(float32[1, 2]) has become NaN"));
}

TEST(AnomalyMode, SaysWhereTheForwardPassWentWrong) {
  const AnomalyMode anomaly_mode;
  const Tensor y = log(leaf({-1.f, 2.f}) + 0) + 1;
  EXPECT_TRUE(throws([&] { sum(y * y).backward(); },
                     "The forward pass had NaN already, first in the result of log(float32[2]). "
                     "That was call 1 of log"));
  const Tensor z = leaf({1.f}) + tensor({harness::kNaN});
  EXPECT_TRUE(throws([&] { sum(z * z).backward(); }, "first in an argument of add("));
}

TEST(AnomalyMode, FollowsAWriteThroughAView) {
  const AnomalyMode anomaly_mode;
  const Tensor y = leaf({0.f, 1.f}) * 1;
  sqrt_(select(y, 0, 0));
  EXPECT_TRUE(throws([&] { sum(y * 0).backward(); }, "the gradient of sqrt_(float32[])"));
}

TEST(AnomalyMode, TracesASecondDerivativeToTheFirstForwardCall) {
  const Tensor x = leaf({0.f});
  const AnomalyMode anomaly_mode;
  const Tensor slope = autograd::grad(sum(sqrt(x)), x, {.create_graph = true})[0];
  EXPECT_TRUE(throws([&] { slope.backward(tensor({0.f})); },
                     "That was part of the gradient of sqrt(float32[1]). That was call 1 of sqrt"));
}

TEST(AnomalyMode, LooksInsideACompiledFunction) {
  const auto compiled = jit::compile(two_roots);
  const Tensor x = leaf({0.f});
  compiled(x);
  const AnomalyMode anomaly_mode;
  EXPECT_TRUE(throws([&] { compiled(x).backward(); }, "call 2 of sqrt"));
}

TEST(AnomalyMode, CannotBeTraced) {
  const auto watched = [](const Tensor& x) {
    const AnomalyMode anomaly_mode;
    return sqrt(x);
  };
  const auto compiled = jit::compile(watched, {.strict = true});
  EXPECT_TRUE(throws([&] { compiled(leaf({1.f})); }, "since it makes an AnomalyMode"));
}

TEST(AnomalyMode, NamesTheNodeOfAnEarlierForwardPass) {
  const Tensor loss = two_roots(leaf({0.f}));
  const AnomalyMode anomaly_mode;
  EXPECT_TRUE(throws([&] { loss.backward(); }, "a gradient has become NaN in SqrtBackward0"));
}

TEST(AnomalyMode, KeepsItsOwnCallsFromAProfiler) {
  const Tensor x = leaf({0.f});
  const Profiler profiler;
  const AnomalyMode anomaly_mode;
  EXPECT_TRUE(throws([&] { two_roots(x).backward(); }, "call 2 of sqrt"));
  ASSERT_FALSE(profiler.entries().empty());
  for (const ProfileEntry& entry : profiler.entries()) EXPECT_NE(entry.name, "isnan");
}

}  // namespace
}  // namespace tessera
