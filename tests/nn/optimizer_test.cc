// The trajectories are held to PyTorch's in parity/test_training.py.

#include <cmath>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/threads.h"
#include "tessera/nn/clip_grad.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/nn/optim/sgd.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor with_gradient(const Tensor& parameter, const Tensor& gradient) {
  parameter.requires_grad_().set_grad(gradient);
  return parameter;
}

// Sizes around a vector, a tile and a thread's share, after one step of AdamW.
std::vector<Tensor> stepped(DType dtype, DType computed_in, Layout layout, Layout gradient_layout) {
  std::vector<Tensor> params;
  for (const std::int64_t columns : {1, 0, 11, 700, 9001, 5}) {
    const auto draw = [&](double low, Layout as) {
      return with_layout(to(uniform({3, columns}, low, 1).make(dtype), computed_in), as);
    };
    params.push_back(with_gradient(draw(-1, layout), draw(-2, gradient_layout)));
  }
  optim::AdamW(params, {.lr = 0.1, .amsgrad = true}).step();
  for (Tensor& parameter : params) parameter = to(parameter.detach(), dtype);
  return params;
}

TEST(Optimizer, GivesTheSameBitsInAnyLayoutAndRounds16BitsOnce) {
  for_each_instruction_set([] {
    for (const DType dtype : kFloating.to_vector()) {
      const std::vector<Tensor> expected = [&] {
        const ThreadLimitGuard one(1);
        return stepped(dtype, internal::compute_dtype(dtype), Layout::kContiguous,
                       Layout::kContiguous);
      }();
      for (const Layout layout : {Layout::kContiguous, Layout::kTransposed, Layout::kGaps}) {
        const std::vector<Tensor> actual = stepped(dtype, dtype, layout, Layout::kTransposed);
        for (std::size_t i = 0; i < actual.size(); ++i)
          EXPECT_TRUE(is_identical(actual[i], expected[i]));
      }
    }
  });
}

TEST(Optimizer, TakesTheTextbookSteps) {
  for_each_instruction_set([] {
    const Tensor x = with_gradient(tensor({1.0, 2.0}), tensor({4.0, -8.0}));
    optim::SGD sgd(x, {.lr = 0.25, .momentum = 0.5});
    sgd.step();
    sgd.step();
    EXPECT_TRUE(has_elements(x, {-1.5, 7}));
    optim::Adam(x, {.lr = 0.5}).step();
    EXPECT_TRUE(has_elements(x, {-2, 7.5}, {}));
  });
}

TEST(Optimizer, AStepCountsAsAWrite) {
  const Tensor x = with_gradient(ones({2}), ones({2}));
  const Tensor loss = sum(x * x);
  optim::SGD(x).step();
  EXPECT_TRUE(throws([&] { loss.backward(); }, "modified in place"));
}

TEST(Optimizer, WarnsWhenItsModuleHasBeenConverted) {
  nn::Linear layer(1, 1);
  optim::SGD optimizer(layer.parameters());
  layer.to(DType::kFloat64);
  sum(layer.weight).backward();
  EXPECT_EQ(warnings_of([&] { optimizer.step(); }).size(), 1);
}

TEST(Optimizer, RefusesBadSettings) {
  const Tensor x = with_gradient(ones({2}), ones({2}));
  EXPECT_TRUE(throws([] { optim::SGD(TensorList{}); }, "SGD: there are no parameters"));
  EXPECT_TRUE(throws([&] { optim::SGD({x, x}); }, "params[1] has been given before"));
  EXPECT_TRUE(throws([&] { optim::SGD(x * 2); }, "params[0] must be a floating-point leaf"));
  EXPECT_TRUE(throws([&] { optim::SGD(x, {.nesterov = true}); }, "nesterov needs a momentum"));
  EXPECT_TRUE(throws([&] { optim::Adam(x, {.betas = {0.9, 1}}); }, "Adam: betas must be below 1"));
  optim::AdamW optimizer(x);
  EXPECT_TRUE(throws([&] { optimizer.lr(1); }, "AdamW: group must be in [0, 0], got 1"));
  optimizer.set_lr(0, NAN);
  EXPECT_TRUE(throws([&] { optimizer.step(); }, "lr must be a number that is not negative"));
  EXPECT_TRUE(has_elements(x, {1, 1}));
}

TEST(Optimizer, RefusesTheStateOfAnother) {
  const Tensor x = with_gradient(ones({2}), ones({2}));
  optim::Adam source(x, {.lr = 0.5});
  source.step();
  optim::Adam wider(ones({3}));
  EXPECT_TRUE(throws([&] { wider.load_state_dict(source.state_dict()); },
                     "\"state.0.exp_avg\" must have shape [3], got [2]"));
  EXPECT_EQ(wider.lr(0), 1e-3);
  EXPECT_TRUE(
      throws([&] { optim::SGD(x).load_state_dict(source.state_dict()); }, "the state lacks"));
  TensorDict newer = source.state_dict();
  newer["version"] = tensor(2);
  EXPECT_TRUE(throws([&] { source.load_state_dict(newer); }, "the state has version 2"));
}

TEST(Scheduler, AGroupThatIsAddedJoinsTheSchedule) {
  optim::SGD optimizer(ones({1}), {.lr = 8});
  optim::LRScheduler scheduler(optimizer, optim::step_lr(1, 0.5));
  optimizer.add_param_group(ones({1}), {.lr = 2});
  scheduler.step();
  EXPECT_EQ(optimizer.lr(0), 4);
  EXPECT_EQ(optimizer.lr(1), 1);
  EXPECT_TRUE(throws([] { optim::cosine_annealing_lr(0); }, "t_max must be positive"));
}

TEST(ClipGradNorm, DoesNotOverflowAndCanRefuseNaN) {
  const Tensor half = to(tensor({3e4, 4e4, 6e4}), DType::kFloat16);
  const Tensor x = with_gradient(clone(half), clone(half));
  EXPECT_TRUE(has_elements(nn::clip_grad_norm_({x, ones({2})}, 1), std::sqrt(61e8), {}));
  EXPECT_TRUE(has_elements(nn::clip_grad_norm_(x, 2, {.norm_type = kInf}), 0.76806640625));
  const Tensor y = with_gradient(ones({2}), tensor({1.0, kNaN}));
  EXPECT_TRUE(throws([&] { nn::clip_grad_norm_(y, 1, {.error_if_nonfinite = true}); }, "is nan"));
  EXPECT_TRUE(has_elements(y.grad(), {1, kNaN}));
}

TEST(TrainingCounts, MustLeaveRoomToCountOn) {
  optim::Adam optimizer(with_gradient(ones({2}), ones({2})));
  optim::LRScheduler scheduler(optimizer, optim::step_lr(1, 0.5));
  const auto expect_bounded = [](auto& counter, const char* key) {
    constexpr std::int64_t kMost = std::int64_t{1} << 62;
    TensorDict state = counter.state_dict();
    const auto load = [&](std::int64_t count) {
      state[key] = tensor(count);
      counter.load_state_dict(state);
    };
    EXPECT_TRUE(throws([&] { load(INT64_MAX); }, "step must be at most"));
    EXPECT_TRUE(throws([&] { load(-1); }, "step must not be negative"));
    load(kMost);
    counter.step();
    state = counter.state_dict();
    EXPECT_EQ(state[key].item<std::int64_t>(), kMost + 1);
  };
  expect_bounded(optimizer, "state.0.step");
  expect_bounded(scheduler, "step");
}

}  // namespace
}  // namespace tessera::harness
