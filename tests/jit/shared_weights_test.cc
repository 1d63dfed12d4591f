// A weight that many steps use, eagerly and compiled. Its gradient is pooled (product_pool.h), and
// must be what separate passes over the steps add up to. Small integers keep every sum exact.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/ops/add.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

// A weight of this size has room for 64 rows.
constexpr std::int64_t kWidth = 128;

Tensor integers(IntList sizes, std::uint64_t seed) {
  return to(to(variable(sizes, seed).detach(), DType::kInt32), DType::kFloat32);
}

Tensor new_weight(Layout layout = Layout::kContiguous) {
  return with_layout(integers({kWidth, kWidth}, 0), layout).requires_grad_();
}

// Each takes a weight and an input.
Tensors through_linear(const Tensors& x) { return {linear(x[1], x[0])}; }
Tensors from_the_right(const Tensors& x) { return {matmul(x[1], x[0])}; }
Tensors from_the_left(const Tensors& x) { return {matmul(x[0], x[1].dim() == 2 ? t(x[1]) : x[1])}; }
Tensors without_product(const Tensors& x) { return {select(x[0], 0, 3) * x[1] + sum(x[0])}; }
Tensors twice_and_more(const Tensors& x) {
  return {linear(x[1], x[0]) + matmul(x[1] * 2, x[0]) + linear(x[1] * 3, x[0]) + sum(x[0])};
}

// The steps take the functions and the shapes of their inputs in turn.
struct Sequence {
  Tensor loss_at(const Tensor& weight, std::size_t step) const {
    const Tensor input = integers(shapes[step % shapes.size()], 1 + step);
    const Tensor output = functions[step % functions.size()]({weight, input})[0];
    return sum(output * integers(output.sizes(), 1000 + step));
  }

  Tensor loss(const Tensor& weight) const {
    Tensor total = loss_at(weight, 0);
    for (std::size_t step = 1; step < steps; ++step) total = total + loss_at(weight, step);
    return total;
  }

  Tensor gradient_by_separate_passes() const {
    const Tensor weight = new_weight();
    for (std::size_t step = 0; step < steps; ++step) loss_at(weight, step).backward();
    return weight.grad();
  }

  std::vector<Function> functions;
  std::vector<Ints> shapes = {{3, kWidth}};
  std::size_t steps = 50;
};

void for_both_modes(Sequence sequence,
                    const std::function<void(const Sequence&, const Tensor& expected)>& check) {
  const Tensor expected = sequence.gradient_by_separate_passes();
  check(sequence, expected);
  for (Function& function : sequence.functions) function = strictly(function);
  check(sequence, expected);
}

void expect_exact_gradient(const Sequence& sequence) {
  for_both_modes(sequence, [](const Sequence& steps, const Tensor& expected) {
    for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
      const Tensor weight = new_weight(layout);
      steps.loss(weight).backward();
      EXPECT_EQ(weight.grad().to_vector<float>(), expected.to_vector<float>());
    }
  });
}

TEST(SharedWeights, OnEitherSideOfAProduct) {
  for (const Function function : {through_linear, from_the_right, from_the_left}) {
    for (const std::size_t steps : {2, 3, 22, 23, 50}) {
      expect_exact_gradient({.functions = {function}, .steps = steps});
    }
    expect_exact_gradient({.functions = {function}, .shapes = {{kWidth}}, .steps = 70});
  }
}

TEST(SharedWeights, WithStepsOfOtherShapes) {
  expect_exact_gradient(
      {.functions = {through_linear},
       .shapes = {
           {16, kWidth}, {kWidth}, {17, kWidth}, {1, 5, kWidth}, {4, 1, kWidth}, {0, kWidth}}});
}

// The first step is the last of the backward pass, and each function has its turn at being that.
TEST(SharedWeights, WithOtherUsesInBetween) {
  std::vector<Function> functions = {through_linear, without_product, from_the_right,
                                     twice_and_more, from_the_left};
  for (std::size_t turn = 0; turn < functions.size(); ++turn) {
    expect_exact_gradient({.functions = functions});
    std::ranges::rotate(functions, functions.begin() + 1);
  }
}

TEST(SharedWeights, AreCompleteForHooksForGradAndForTheirOwnHistory) {
  for_both_modes({.functions = {without_product, through_linear}},
                 [](const Sequence& steps, const Tensor& expected) {
                   const Tensor leaf = new_weight();
                   const Tensor weight = leaf * 1;
                   Tensor seen;
                   weight.register_hook([&](const Tensor& grad) {
                     seen = replicate(grad);
                     return Tensor();
                   });
                   for (const Tensor& grad : autograd::grad(steps.loss(weight), {leaf, weight})) {
                     EXPECT_EQ(grad.to_vector<float>(), expected.to_vector<float>());
                   }
                   EXPECT_EQ(seen.to_vector<float>(), expected.to_vector<float>());
                 });
}

// Step by step, a bfloat16 sum of ones would stop at 256.
TEST(SharedWeights, AreRoundedOnceForManySteps) {
  const Tensor input = uniform({1, kWidth}, 1, 1).make(DType::kBFloat16);
  for (const Function& step : {Function(through_linear), Function(strictly(through_linear))}) {
    const Tensor weight = variable({kWidth, kWidth}, 0, DType::kBFloat16);
    Tensors losses;
    for (int i = 0; i < 513; ++i) losses.push_back(sum(step({weight, input})[0]));
    autograd::backward(losses);
    EXPECT_EQ(weight.grad().to_vector<float>(), std::vector<float>(kWidth * kWidth, 512));
  }
}

// Every second call takes independent products of such weights in the opposite order.
TEST(SharedWeights, OfSeveralProductsGiveTheSameInEveryCall) {
  const Function cell = [](const Tensors& x) {
    const Tensor first = linear(x[0], x[1]);
    const Tensor second = linear(x[0], x[2]);
    return Tensors{tanh(linear(second, x[3]) + linear(first, x[1])), first};
  };
  Tensors inputs = {variable({2, 400}, 0)};
  for (std::uint64_t seed = 1; seed <= 3; ++seed) inputs.push_back(variable({400, 400}, seed));
  const CompiledFunction compiled = strictly(cell);
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(agrees(cell, compiled, inputs));
}

}  // namespace
}  // namespace tessera::harness
