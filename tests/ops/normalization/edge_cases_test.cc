#include <array>
#include <bit>
#include <cmath>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/ops/batch_norm.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/group_norm.h"
#include "tessera/ops/instance_norm.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/normalize.h"
#include "tessera/ops/rms_norm.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/normalization/plain_norm.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kRounded = {.absolute = 4};

Tensor train(const Tensor& x, const Tensor& mean = {}, const Tensor& var = {},
             double momentum = 0.1) {
  return batch_norm(x, mean, var, {.training = true, .momentum = momentum});
}

Array scaled(const Array& array, Real factor) {
  return map(array, array.dtype(), [&](Real x) { return x * factor; });
}

// Compares each normalisation of `x`, [N, C, H, W], and its gradient in units of 1 / `spread`.
void expect_plain_results(const Tensor& input, Real spread, double eps) {
  const Ints sizes = input.sizes().to_vector();
  const Tensor incoming = uniform(sizes).make(input.dtype(), 7);
  const auto expect = [&](const Membership& members, bool centres, const auto& norm) {
    const PlainNorm plain = {Array(input), members, eps, centres};
    const Array expected = plain.output();
    const Array slope = scaled(plain.gradients(Array(incoming)).input, spread);
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      const Tensor x = with_layout(input, layout).requires_grad_();
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(norm(x), expected, kRounded));
        for (const bool recorded : {false, true}) {
          const Tensor gradient = autograd::grad(
              {norm(x)}, {x}, {.grad_outputs = {incoming}, .create_graph = recorded})[0];
          EXPECT_TRUE(
              is_close(scaled(Array(gradient), spread).to_tensor(), slope, {.absolute = 16}));
        }
      });
    }
  };
  const IntList sample = input.sizes().drop_first(1);
  expect(Membership::of_batch(sizes), true,
         [&](const Tensor& x) { return batch_norm(x, {}, {}, {.training = true, .eps = eps}); });
  expect(Membership::of_groups(sizes, sizes[1]), true,
         [&](const Tensor& x) { return instance_norm(x, {.eps = eps}); });
  expect(Membership::of_groups(sizes, 2), true,
         [&](const Tensor& x) { return group_norm(x, 2, {.eps = eps}); });
  expect(Membership::of_layer(sizes, 3), true,
         [&](const Tensor& x) { return layer_norm(x, sample, {.eps = eps}); });
  expect(Membership::of_layer(sizes, 3), false,
         [&](const Tensor& x) { return rms_norm(x, sample, {.eps = eps}); });
}

Tensor spread_around(Real centre, Real spread, DType dtype = DType::kFloat32) {
  return uniform({2, 4, 5, 7}, -1, 1)
      .mapped([=](Real x) { return centre + spread * x; })
      .make(dtype);
}

TEST(Statistics, AreCentredFirst) {
  expect_plain_results(spread_around(1e4, 1), 1, 1e-5);
  expect_plain_results(spread_around(1 << 24, 4), 4, 1e-5);  // a few neighbouring floats

  const Tensor x = computed({200000, 2}, [](IntList at) { return 100 + 0.2 * (at[0] % 2); }).make();
  EXPECT_TRUE(has_elements(select(train(x), 0, 1), {0.9995004, 0.9995004}, kRounded));
}

TEST(Statistics, OfLongSetsKeepTheirAccuracy) {
  const Tensor x = computed({1, 1, 500000}, [](IntList at) { return at[2] % 2 - 0.3; }).make();
  const Array expected = PlainNorm{Array(x), Membership::of_batch(x.sizes())}.output();
  EXPECT_TRUE(is_close(train(x), expected, kRounded));
  EXPECT_TRUE(is_close(layer_norm(x, 500000), expected, kRounded));
}

TEST(Statistics, DoNotOverflow) {
  expect_plain_results(spread_around(0, 1e25), 1e25, 1e-5);
  expect_plain_results(spread_around(1e33, 1e30), 1e30, 1e-5);
  expect_plain_results(spread_around(0, 3e38), 1e38, 1e-5);
  expect_plain_results(spread_around(0, 1.7e308, DType::kFloat64), 1e307, 1e-5);
  expect_plain_results(spread_around(1e200, 1e200, DType::kFloat64), 1e200, 1e-5);
}

TEST(Statistics, DoNotUnderflow) {
  expect_plain_results(spread_around(1e-29, 1e-30), 1e-30, 1e-70);
  expect_plain_results(spread_around(0, 1e-160, DType::kFloat64), 1e-160, 1e-322);
  EXPECT_TRUE(has_elements(layer_norm(tensor({0.0, 3e-44}), 2, {.eps = 0}), {-1, 1}, kRounded));
}

TEST(Statistics, OfEqualElementsGiveZeros) {
  for (const double value : {0.0, 0.1, 1e-30, 12345.678, 3e38}) {
    const Tensor x = computed({300, 77}, [&](IntList) { return value; }).make();
    const Array zeros(x.sizes(), x.dtype());
    EXPECT_TRUE(is_close(train(x), zeros, kExact)) << value;
    EXPECT_TRUE(is_close(layer_norm(x, 77, {.eps = 1e-90}), zeros, kExact)) << value;
  }
}

TEST(Statistics, OfOneSetDoNotDependOnAnother) {
  const Tensor x = tensor({{0.1, -0.7, 0.4}, {kNaN, 1, 2}, {1e30, 2e30, 4e30}, {50, 51, 53}});
  for (const int row : {0, 2, 3}) {
    EXPECT_TRUE(is_identical(select(layer_norm(x, 3), 0, row), layer_norm(select(x, 0, row), 3)));
  }
}

TEST(Gradients, DoNotOverflowOnTheWay) {
  const Tensor x = tensor({{-1.0, 1.0}, {-1.0, 1.0}, {1.0, -1.0}, {1.0, -1.0}}).requires_grad_();
  const Tensor bias = tensor({0.0, 0.0}).requires_grad_();
  const Tensor incoming = tensor({{3e38, 0}, {3e38, 0}, {-3e38, 0}, {-3e38, 0}});
  for (const Tensor& y :
       {layer_norm(x, 2, {.bias = bias}), batch_norm(x, {}, {}, {}, bias, true)}) {
    const std::vector<Tensor> gradients =
        autograd::grad({y}, {x, bias}, {.grad_outputs = {incoming}});
    for (const float slope : gradients[0].to_vector<float>()) EXPECT_LT(std::abs(slope), 1e35);
    EXPECT_TRUE(has_elements(gradients[1], {0, 0}));
  }
}

TEST(Evaluation, DoesNotOverflowOnTheWay) {
  const Tensor x = tensor({{3e38}, {kInf}}).requires_grad_();
  const Tensor y = batch_norm(x, tensor({-3e38}), tensor({16.0}), {.eps = 0});
  EXPECT_TRUE(has_elements(y, {{1.5e38}, {kInf}}));
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{0.25}, {0.25}}));
}

// Added to 1, these biases make a tie towards an even and an odd neighbour, and a NaN whose bits
// would carry into a zero if they were rounded.
TEST(Evaluation, RoundsToBFloat16AsAConversionDoes) {
  const float nan = std::bit_cast<float>(0xffffffffU);
  const Tensor bias = tensor({0x1p-8F, 0x3p-8F, 0x1.01p-8F, nan});
  const Tensor zeros = uniform({4}, 0, 0).make();
  const Tensor ones = uniform({4}, 1, 1).make();
  const Tensor x = uniform({2, 4, 70}, 1, 1).make(DType::kBFloat16);
  const std::array<Real, 4> rounded = {1, 1 + 0x1p-6, 1 + 0x1p-7, nan};
  const Array expected =
      generate(x.sizes(), x.dtype(), [&](IntList at) { return rounded.at(at[1]); });
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(batch_norm(x, zeros, ones, {.weight = ones, .bias = bias, .eps = 0}),
                         expected, kExact));
  });
}

TEST(Normalize, NeitherOverflowsNorUnderflows) {
  EXPECT_TRUE(has_elements(normalize(tensor({{2.4e38, 3.2e38}, {3e-30, 4e-30}}), {.eps = 0}),
                           {{0.6, 0.8}, {0.6, 0.8}}, kRounded));
  EXPECT_TRUE(has_elements(normalize(tensor({{1e38, 3e38}, {1, 3}}), 1),
                           {{0.25, 0.75}, {0.25, 0.75}}, kRounded));
}

TEST(Normalize, DividesByAConstantUpToEps) {
  for (const double p : {1.0, 2.0}) {
    const Tensor x = tensor({{0.0, 0.0}, {2.0, 0.0}, {4.0, 0.0}}).requires_grad_();
    sum(normalize(x, {.p = p, .eps = 2})).backward();
    EXPECT_TRUE(has_elements(x.grad(), {{0.5, 0.5}, {0.5, 0.5}, {0, 0.25}}));
  }
}

TEST(Layout, ChannelsLastIsKept) {
  const Tensor x = with_layout(uniform({2, 4, 9, 9}).make(), Layout::kChannelsLast);
  for (const Tensor& y : {train(x), instance_norm(x), group_norm(x, 2), normalize(x)}) {
    EXPECT_EQ(y.strides(), x.strides());
  }
  EXPECT_TRUE(layer_norm(x, 9).is_contiguous());
}

TEST(RunningStatistics, MayBeRowsOrColumnsOfATable) {
  const Tensor x = tensor({{1.0, 10.0}, {3.0, 30.0}}).requires_grad_();
  const Tensor table = tensor({{0.0, 0.0}, {0.0, 0.0}});
  const Tensor first = train(x, select(table, 0, 0), select(table, 0, 1), 0.5);
  EXPECT_TRUE(has_elements(table, {{1, 10}, {1, 100}}));
  const Tensor second = train(x, select(table, 1, 0), select(table, 1, 1), 0.5);
  EXPECT_TRUE(has_elements(table, {{1.5, 6}, {10.5, 150}}));
  sum(first * second).backward();
}

TEST(RunningStatistics, AreWrittenAsFarAsAutogradKnows) {
  const Tensor mean = tensor({0.0});
  const Tensor var = tensor({1.0});
  const Tensor x = tensor({{1.0}, {3.0}}).requires_grad_();
  const Tensor evaluated = batch_norm(x, mean, var, {.eps = 0});
  const Tensor saves_mean = x * mean;
  const Tensor saves_var = x * var;
  train(x, mean, var);
  EXPECT_TRUE(throws([&] { sum(saves_mean).backward(); }, "MulBackward0"));
  EXPECT_TRUE(throws([&] { sum(saves_var).backward(); }, "MulBackward0"));
  sum(evaluated).backward();  // with the statistics that it used
  EXPECT_TRUE(has_elements(x.grad(), {{1}, {1}}));
}

TEST(RunningStatistics, GiveNoWeightToATermWithoutAShare) {
  const Tensor mean = tensor({kInf});
  const Tensor var = tensor({kNaN});
  train(tensor({{1.0}, {3.0}}), mean, var, 1);
  train(tensor({{kInf}, {3.0}}), mean, var, 0);
  EXPECT_TRUE(has_elements(mean, {2}));
  EXPECT_TRUE(has_elements(var, {2}));
}

TEST(RunningStatistics, OverflowOnlyIfTheirResultDoes) {
  const Tensor mean = tensor({0.0});
  const Tensor var = tensor({0.0});
  train(tensor({{-1e20}, {3e20}}), mean, var, 1e-3);
  EXPECT_TRUE(has_elements(mean, {1e17}, kRounded));
  EXPECT_TRUE(has_elements(var, {8e37}, kRounded));
}

TEST(RunningStatistics, AreLeftAloneByAnEmptyBatch) {
  const Tensor mean = tensor({5.0});
  const Tensor var = tensor({6.0});
  const Tensor x = uniform({0, 1, 3}).make();
  train(x, mean, var);
  instance_norm(x, {.running_mean = mean, .running_var = var});
  EXPECT_TRUE(has_elements(mean, {5}));
  EXPECT_TRUE(has_elements(var, {6}));
}

TEST(RunningStatistics, MayOverlapTheOtherArguments) {
  const Tensor x = uniform({4, 3}).make();
  const Tensor incoming = uniform({4, 3}).make(DType::kFloat32, 1);
  const auto run = [&](const Tensor& input, const Tensor& mean, const Tensor& var) {
    const Tensor weight = tensor({1.0, 2.0, 3.0}).requires_grad_();
    const Tensor y = batch_norm(input, mean, var, weight, {}, true);
    y.backward(incoming);
    return y * weight.grad();
  };
  const Tensor expected = run(clone(x), {}, {});
  EXPECT_TRUE(is_identical(run(x, select(x, 0, 0), select(x, 0, 1)), expected));
}

TEST(RunningStatistics, AreRefusedBeforeAnyWrite) {
  const Tensor x = uniform({4, 2}).make();
  const Tensor mean = tensor({5.0, 6.0});
  EXPECT_TRUE(throws([&] { train(x, mean, mean); },
                     "batch_norm: running_var must not share memory with running_mean"));
  EXPECT_TRUE(throws([&] { train(x, mean, expanded_along(tensor({1.0, 1.0}), 0)); },
                     "running_var must not overlap itself"));
  EXPECT_TRUE(throws([&] { train(x, mean, tensor({1.0, 1.0}).requires_grad_()); },
                     "running_var must not require a gradient"));
  EXPECT_TRUE(has_elements(mean, {5, 6}));
}

}  // namespace
}  // namespace tessera::harness
