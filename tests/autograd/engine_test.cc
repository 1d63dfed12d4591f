#include <pthread.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tessera/core/memory.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/select.h"
#include "tessera/ops/t.h"
#include "tessera/ops/to.h"
#include "tessera/ops/unbind.h"
#include "tessera/tests/autograd/fixtures.h"

namespace tessera {
namespace {

constexpr std::int64_t kLarge = 1 << 18;
constexpr std::int64_t kLargeBytes = kLarge * 4;

std::int64_t bytes_in_use() { return memory_stats().allocated_bytes; }

TEST(Backward, SumsOverEveryPathAndAccumulatesAcrossCalls) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * x;
  sum(y * x + y + x).backward();
  EXPECT_TRUE(has_elements(x.grad(), {6, 17}));
  sum(x).backward();
  EXPECT_TRUE(has_elements(x.grad(), {7, 18}));
  EXPECT_FALSE(y.grad().defined());
  x.clear_grad();
  EXPECT_FALSE(x.grad().defined());
}

TEST(Backward, UndoesBroadcastingAndPromotion) {
  const Tensor column = tensor({{1}, {2}}, {.dtype = DType::kFloat16, .requires_grad = true});
  const Tensor row = leaf({1, 2, 3});
  sum(column * row).backward();
  EXPECT_EQ(column.grad().dtype(), DType::kFloat16);
  EXPECT_TRUE(has_elements(column.grad(), {{6}, {6}}));
  EXPECT_TRUE(has_elements(row.grad(), {3, 3, 3}));
}

TEST(Backward, GivesEachLeafMemoryOfItsOwnInItsOwnLayout) {
  const Tensor a = t(constant({{1, 2}, {3, 4}})).requires_grad_();
  const Tensor b = leaf({{1, 2}, {3, 4}});
  const Tensor incoming = constant({{1, 2}, {3, 4}});
  (a + b).backward(incoming);
  (a + b).backward(incoming);
  EXPECT_TRUE(has_elements(incoming, {{1, 2}, {3, 4}}));
  EXPECT_TRUE(has_elements(a.grad(), {{2, 4}, {6, 8}}));
  EXPECT_TRUE(has_elements(b.grad(), {{2, 4}, {6, 8}}));
  EXPECT_EQ(a.grad().strides(), a.strides());
  EXPECT_EQ(b.grad().strides(), b.strides());
}

TEST(Backward, StartsFromALeafOrFromSeveralTensors) {
  const Tensor x = leaf(3);
  x.backward();
  const Tensor y = x * x;
  autograd::backward({y, y * x, x}, {.grad_tensors = {constant(10), Tensor(), constant(100)}});
  EXPECT_TRUE(has_elements(x.grad(), 1 + 60 + 27 + 100));
}

TEST(Backward, CanBeLimitedToSomeInputs) {
  const Tensor a = leaf(2);
  const Tensor b = leaf(3);
  const Tensor middle = a * b;
  autograd::backward(middle * middle, {.inputs = {a, middle}});
  EXPECT_TRUE(has_elements(a.grad(), 36));
  EXPECT_TRUE(has_elements(middle.grad(), 12));
  EXPECT_FALSE(b.grad().defined());
}

TEST(Backward, NamesWhatIsWrongWithItsArguments) {
  const Tensor x = leaf({1, 2});
  EXPECT_TRUE(throws([&] { x.backward(); }, "backward: gradient is required"));
  EXPECT_TRUE(throws([&] { x.backward(constant(1)); },
                     "gradient must have the output's shape [2], got []"));
  EXPECT_TRUE(throws([&] { constant(1).backward(); }, "does not require a gradient"));
  EXPECT_TRUE(throws([&] { Tensor().backward(); }, "undefined"));
  EXPECT_TRUE(throws([&] { autograd::grad(sum(x), constant(1)); }, "grad: inputs[0], of shape []"));
  EXPECT_TRUE(
      throws([&] { autograd::grad(x, x, {.grad_outputs = {x, x}}); }, "one entry for each"));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Backward, FreesTheGraphUnlessAskedToRetainIt) {
  const Tensor x = leaf(3);
  const Tensor y = x * x + x;
  y.backward({.retain_graph = true});
  y.backward();
  EXPECT_TRUE(throws([&] { y.backward(); }, "MulBackward0 needs tensors that an earlier pass"));
  EXPECT_TRUE(has_elements(x.grad(), 14));
}

TEST(Backward, RefusesAChangedTensorBeforeAnyGradientIsWritten) {
  const Tensor x = leaf({1, 2});
  const Tensor bias = leaf(0);
  const Tensor y = exp(x);
  const Tensor loss = sum(y) + bias;
  select(y.detach(), 0, 1) += 1;
  EXPECT_TRUE(
      throws([&] { loss.backward(); },
             "ExpBackward0 needs its result, a float64 tensor of shape [2], which has since "
             "been modified in place"));
  EXPECT_FALSE(bias.grad().defined());
}

TEST(Backward, IgnoresChangesToWhatItDoesNotRead) {
  const Tensor x = leaf(2);
  const Tensor y = x + 1;
  const Tensor z = y * constant(5);
  y += 1;
  z.backward();
  EXPECT_TRUE(has_elements(x.grad(), 5));
}

TEST(Grad, GoesToAnyOrder) {
  const Tensor x = leaf(2);
  Tensor y = x * x * x * x;
  for (const int expected : {32, 48, 48, 24}) {
    y = autograd::grad(y, x, {.create_graph = true})[0];
    EXPECT_TRUE(has_elements(y, expected));
  }
  EXPECT_FALSE(x.grad().defined());
}

TEST(Grad, ServesInteriorAndRepeatedInputs) {
  const Tensor x = leaf(3);
  const Tensor y = x * x;
  const Tensor z = y * x;
  const std::vector<Tensor> grads = autograd::grad(z, {y, x, z, y});
  EXPECT_TRUE(has_elements(grads[0], 3));
  EXPECT_TRUE(has_elements(grads[1], 27));
  EXPECT_TRUE(has_elements(grads[2], 1));
  EXPECT_TRUE(has_elements(grads[3], 3));
}

TEST(Grad, ReportsOrAllowsUnusedInputs) {
  const Tensor x = leaf(1);
  const Tensor unused = leaf({1, 2});
  EXPECT_TRUE(throws([&] { autograd::grad(x + 1, {x, unused}); }, "do not depend on inputs[1]"));
  EXPECT_FALSE(autograd::grad(x + 1, unused, {.allow_unused = true})[0].defined());
  EXPECT_TRUE(has_elements(autograd::grad(x + 1, unused, {.materialize_grads = true})[0], {0, 0}));
}

TEST(Grad, RunsOnlyWhatLeadsToItsInputs) {
  const Tensor a = leaf(2);
  const Tensor b = leaf(3);
  const Tensor wanted = a * a;
  const Tensor other = b * b;
  int calls = 0;
  other.register_hook([&](const Tensor& /*grad*/) {
    ++calls;
    return Tensor();
  });
  EXPECT_TRUE(has_elements(autograd::grad(wanted + other, a)[0], 4));
  EXPECT_EQ(calls, 0);
  other.backward();  // its saved tensors are still there
  EXPECT_EQ(calls, 1);
}

TEST(Hooks, RunInOrderOnTheWholeGradientUntilRemoved) {
  const Tensor x = leaf(1);
  const std::int64_t doubling = x.register_hook([](const Tensor& grad) { return grad * 2; });
  x.register_hook([](const Tensor& grad) { return grad + 1; });
  (x + x).backward();
  EXPECT_TRUE(has_elements(x.grad(), 5));
  x.remove_hook(doubling);
  EXPECT_TRUE(has_elements(autograd::grad(x + x, x)[0], 3));
  EXPECT_TRUE(throws([&] { x.remove_hook(doubling); }, "no hook with id"));
}

TEST(Hooks, MayKeepTheGradientRunAnotherPassOrThrow) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x + 0;
  Tensor kept;
  const Tensor inner = leaf(3);
  y.register_hook([&](const Tensor& grad) {
    kept = grad;
    const GradModeGuard recording(true);
    (inner * inner).backward();
    return Tensor();
  });
  sum(y * 2).backward();
  sum(x).backward();
  EXPECT_TRUE(has_elements(kept, {2, 2}));
  EXPECT_TRUE(has_elements(inner.grad(), 6));

  x.register_hook([](const Tensor& /*grad*/) -> Tensor { throw std::logic_error("mine"); });
  EXPECT_THROW(sum(x).backward(), std::logic_error);
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Hooks, MustKeepShapeAndDtype) {
  const Tensor x = leaf({1, 2});
  x.register_hook([](const Tensor& grad) { return sum(grad); });
  EXPECT_TRUE(
      throws([&] { sum(x).backward(); }, "a hook must return a float64 tensor of shape [2]"));
}

TEST(History, StopsAtNoGradDetachAndIntegers) {
  const Tensor x = leaf({1, 2});
  {
    const NoGradGuard no_grad;
    EXPECT_FALSE((x * 2).requires_grad());
    x += 1;
  }
  EXPECT_TRUE(x.is_leaf());
  EXPECT_FALSE(to(x, DType::kInt64).requires_grad());
  const Tensor y = x * 2;
  const Tensor before = y * 3;
  EXPECT_EQ(y.grad_fn_name(), "MulBackward0");
  EXPECT_TRUE(throws([&] { y.requires_grad_(false); }, "only a leaf"));
  EXPECT_FALSE(y.detach_().requires_grad());
  sum(before + y * x + x.detach() * x).backward();
  EXPECT_TRUE(has_elements(x.grad(), {6 + 4 + 2, 6 + 6 + 3}));
}

TEST(History, AFrozenLeafGetsNothing) {
  const Tensor x = leaf(1);
  const Tensor y = x * 2;
  x.requires_grad_(false);
  y.backward({.retain_graph = true});
  EXPECT_FALSE(x.grad().defined());
  x.requires_grad_();
  y.backward();
  EXPECT_TRUE(has_elements(x.grad(), 2));
}

TEST(History, ARetainedGradientIsThatOfTheLatestValue) {
  const Tensor x = leaf(1);
  const Tensor y = x + 1;
  y.retain_grad();
  y *= 3;
  (y * 5).backward();
  EXPECT_TRUE(has_elements(y.grad(), 5));
  EXPECT_TRUE(has_elements(x.grad(), 15));
}

TEST(Memory, SavedTensorsGoAsBackwardDoes) {
  const std::int64_t before = bytes_in_use();
  const Tensor x = ones(kLarge, {.requires_grad = true});
  Tensor y = x * 1;
  std::int64_t at_the_end = 0;
  y.register_hook([&](const Tensor& /*grad*/) {
    at_the_end = bytes_in_use() - before;
    return Tensor();
  });
  for (int i = 0; i < 20; ++i) y = y * y;
  y = sum(y);
  EXPECT_GE(bytes_in_use() - before, 21 * kLargeBytes);
  y.backward();
  EXPECT_LT(at_the_end, 3 * kLargeBytes);
}

TEST(Memory, NoGraphOutlivesItsTensors) {
  const std::int64_t before = bytes_in_use();
  {
    const Tensor x = ones(kLarge, {.requires_grad = true});
    const Tensor y = exp(x);
    y.retain_grad();
    sum(y * x).backward({.create_graph = true});
    const Tensor z = x * 2;
    z += z * z;
    select(z, 0, 0) *= sum(z);
  }
  EXPECT_EQ(bytes_in_use(), before);
}

TEST(Memory, SlicesShareOneGradientBuffer) {
  const Tensor x = ones({64, kLarge / 64}, {.requires_grad = true});
  Tensor total = tensor(0.0);
  for (const Tensor& row : unbind(x)) total = total + sum(row);
  reset_peak_memory_stats();
  const std::int64_t before = bytes_in_use();
  total.backward();
  EXPECT_LT(memory_stats().peak_allocated_bytes - before, kLargeBytes * 3 / 2);
  EXPECT_TRUE(has_elements(sum(x.grad()), kLarge));
}

TEST(Scale, AMillionNodesRunAndDieOnASmallStack) {
  const auto run = [](void* /*unused*/) -> void* {
    const Tensor x = leaf(1);
    const Tensor one = leaf(1);
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = y * one;
    y.backward({.retain_graph = true});
    EXPECT_TRUE(has_elements(x.grad(), 1));
    EXPECT_TRUE(has_elements(one.grad(), 1'000'000));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10), 0);
  ASSERT_EQ(pthread_create(&thread, &attributes, run, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Scale, ThreadsRunGraphsThatShareALeafAndAView) {
  constexpr int kThreads = 6;
  constexpr int kRounds = 500;
  const Tensor weight = leaf({1, 2});
  const Tensor shared = select(weight, 0, 1);
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < kRounds; ++i) (sum(weight * weight) + shared).backward();
      });
    }
  }
  EXPECT_TRUE(has_elements(weight.grad(), {2 * kThreads * kRounds, 5 * kThreads * kRounds}));
}

TEST(Scale, ThreadsAddAndRemoveHooksOfOneLeaf) {
  constexpr int kThreads = 6;
  constexpr int kRounds = 2000;
  const Tensor weight = leaf({1, 2});
  std::atomic<int> calls = 0;
  const auto count = [&](const Tensor& /*grad*/) {
    ++calls;
    return Tensor();
  };
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < kRounds; ++i) weight.remove_hook(weight.register_hook(count));
        weight.register_hook(count);
      });
    }
  }
  sum(weight).backward();
  EXPECT_EQ(calls.load(), kThreads);
}

// Whichever thread comes first renews the view's edge, and moves its cell there.
TEST(Scale, ThreadsRetainTheGradientOfAViewWhoseBaseWasWritten) {
  constexpr int kThreads = 4;
  for (int round = 0; round < 100; ++round) {
    const Tensor base = clone(leaf({1, 2}));
    const Tensor view = select(base, 0, 1);
    view.retain_grad();
    mul_(base, 2);
    {
      std::vector<std::jthread> threads(kThreads);
      for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
          sum(view).backward({.retain_graph = true});
          view.retain_grad();
        });
      }
    }
    EXPECT_TRUE(has_elements(view.grad(), kThreads));
  }
}

}  // namespace
}  // namespace tessera
