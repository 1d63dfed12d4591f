#include "tessera/nn/checkpoint.h"

#include <cstdint>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/core/generator.h"
#include "tessera/core/memory.h"
#include "tessera/nn/linear.h"
#include "tessera/ops/add.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Checkpoint, GivesThePlainGradientsAndRandomNumbers) {
  const nn::Linear layer(6, 6);
  const Tensor x = rand({4, 6});  // needs no gradient, while the parameters do
  const auto block = [&](const Tensor& input) {
    const Tensor y = layer.forward(input);
    relu_(narrow(y, 1, 0, 3));
    return input + dropout(tanh(y));
  };
  const auto nested = [&](const Tensor& input) { return nn::checkpoint(block, block(input)); };
  const auto run = [&](const auto& model) {
    manual_seed(1);
    const Tensor loss = sum(model(x) * rand({4, 6}));
    std::vector<Tensor> results = autograd::grad(loss, layer.parameters(), {.retain_graph = true});
    layer.zero_grad();
    loss.backward();
    results.insert(results.end(), {layer.weight.grad(), rand({3})});
    return results;
  };
  const auto expected = run([&](const Tensor& input) { return block(block(block(input))); });
  const auto actual = run(
      [&](const Tensor& input) { return nn::checkpoint(nested, nn::checkpoint(block, input)); });
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(is_identical(actual[i], expected[i])) << i;
}

TEST(Checkpoint, RepeatsTheDrawsOfAnyGenerator) {
  const Generator own(7);
  const Tensor x = rand({8}).requires_grad_();
  const Tensor y =
      nn::checkpoint([&](const Tensor& input) { return input * rand({8}, {.generator = own}); }, x);
  const std::uint64_t offset = own.state().offset;
  sum(y).backward();
  EXPECT_TRUE(is_identical(x.grad(), rand({8}, {.generator = Generator(7)})));
  EXPECT_EQ(own.state().offset, offset);
}

TEST(Checkpoint, RepeatsItsDrawsWhileAnotherThreadDraws) {
  bool is_disturbed = false;
  Tensor factors;
  const auto block = [&](const Tensor& input) {
    if (is_disturbed) std::thread([] { rand({8}); }).join();
    factors = rand({8});
    return input * factors;
  };
  const Tensor x = rand({8}).requires_grad_();
  const Tensor y = nn::checkpoint(block, x);
  const Tensor first = factors;
  is_disturbed = true;
  sum(y).backward();
  EXPECT_TRUE(is_identical(x.grad(), first));
}

TEST(Checkpoint, KeepsOnlyTheInputAndRunsAgainOnce) {
  const Tensor x = rand({1 << 16}).requires_grad_();
  const std::int64_t bytes = x.numel() * x.element_size();
  const std::int64_t start = memory_stats().allocated_bytes;
  int runs = 0;
  const Tensor loss = sum(nn::checkpoint(
      [&](Tensor y) {
        ++runs;
        for (int i = 0; i < 20; ++i) y = tanh(y);
        return y;
      },
      x * 2));
  EXPECT_EQ(memory_stats().allocated_bytes - start, bytes);
  loss.backward();
  x.clear_grad();
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(memory_stats().allocated_bytes, start);
}

TEST(Checkpoint, DifferentiatesTwiceWithSeveralResults) {
  const auto pair = [](const Tensor& a, const Tensor& b) {
    return std::vector{tanh(a * b), b * tanh(a)};
  };
  const auto function = [&](TensorList x) {
    const std::vector<Tensor> results = nn::checkpoint(pair, x[0], x[1]);
    return results[0] * results[1];
  };
  const auto draw = [] { return rand({3}, {.dtype = DType::kFloat64}).requires_grad_(); };
  EXPECT_TRUE(autograd::gradgradcheck(function, {draw(), draw()}));
}

TEST(Checkpoint, NoticesWhatWouldGiveAWrongGradient) {
  const Tensor weight = rand({3}).requires_grad_();
  bool twice = false;
  const auto block = [&](const Tensor& x) { return tanh(twice ? tanh(x * weight) : x * weight); };
  const auto backward_after = [&](const auto& change) {
    const Tensor x = rand({3}).requires_grad_() * 1.5;
    const Tensor loss = sum(nn::checkpoint(block, x));
    {
      const NoGradGuard no_grad;
      change(x);
    }
    loss.backward();
  };
  EXPECT_TRUE(
      throws([&] { backward_after([](const Tensor& x) { x *= 2; }); }, "modified in place"));
  EXPECT_TRUE(
      throws([&] { backward_after([&](const Tensor&) { weight *= 2; }); }, "modified in place"));
  EXPECT_TRUE(
      throws([&] { backward_after([&](const Tensor&) { twice = true; }); }, "the same operators"));
  const auto writes = [](const Tensor& x) { return relu_(x); };
  EXPECT_TRUE(throws([&] { nn::checkpoint(writes, weight * 2); }, "must not write to its inputs"));
}

}  // namespace
}  // namespace tessera::harness
