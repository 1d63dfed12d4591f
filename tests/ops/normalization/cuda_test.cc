// What the records do not reach on a GPU: every layout of the sets, and the edge cases.

#include <array>
#include <cmath>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/internal/copy.h"
#include "tessera/cuda/device.h"
#include "tessera/ops/batch_norm.h"
#include "tessera/ops/group_norm.h"
#include "tessera/ops/instance_norm.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/normalize.h"
#include "tessera/ops/rms_norm.h"
#include "tessera/ops/select.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/normalization/plain_norm.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kRounded = {.absolute = 4};
constexpr Tolerance kSummed = {.absolute = 16};
constexpr std::array kLayouts = {Layout::kContiguous, Layout::kChannelsLast};

Tensor gpu(const Tensor& x) { return internal::on_device(x, kCUDA); }

Tensor train(const Tensor& x, const Tensor& mean = {}, const Tensor& var = {},
             double momentum = 0.1) {
  return batch_norm(gpu(x), mean, var, {.training = true, .momentum = momentum});
}

Array scaled(const Array& array, Real factor) {
  return map(array, array.dtype(), [&](Real x) { return x * factor; });
}

using Norm = absl::FunctionRef<Tensor(const Tensor& x, const Tensor& weight, const Tensor& bias)>;

// Compares the result and the gradients, that of `x` in units of 1 / `spread`. The latter is also
// taken alone, for which the sets may be cut differently.
void compare(const Tensor& x, PlainNorm plain, Real spread, Norm norm) {
  SCOPED_TRACE(::testing::Message() << x.dtype() << x.sizes() << " with strides " << x.strides());
  const Input each = uniform(plain.members.parameter_sizes, -1, 1);
  const Tensor weight = gpu(each.make(x.dtype(), 1)).requires_grad_();
  const Tensor bias = gpu(each.make(internal::compute_dtype(x.dtype()), 2)).requires_grad_();
  const Tensor leaf = gpu(x).requires_grad_();
  const Tensor incoming = gpu(uniform(x.sizes(), -1, 2).make(x.dtype(), 3));
  plain.weight = Array(weight);
  if (plain.centres) plain.bias = Array(bias);
  const PlainGradients expected = plain.gradients(Array(incoming));
  const auto expect_slope = [&](const Tensor& gradient) {
    EXPECT_TRUE(is_close(scaled(Array(gradient), spread).to_tensor(),
                         scaled(expected.input, spread), kSummed));
  };

  const Tensor y = norm(leaf, weight, bias);
  EXPECT_TRUE(is_close(y, plain.output(), kRounded));
  y.backward(incoming);
  expect_slope(leaf.grad());
  EXPECT_TRUE(is_close(weight.grad(), expected.weight, kSummed));
  if (plain.centres) {
    EXPECT_TRUE(is_close(bias.grad(), expected.bias, kSummed));
  }
  expect_slope(autograd::grad({norm(leaf, weight.detach(), bias.detach())}, {leaf},
                              {.grad_outputs = {incoming}})[0]);
}

void compare_batch_norm(const Tensor& x, Real spread, double eps) {
  compare(x, {Array(x), Membership::of_batch(x.sizes()), eps}, spread,
          [&](const Tensor& in, const Tensor& weight, const Tensor& bias) {
            return batch_norm(in, {}, {},
                              {.weight = weight, .bias = bias, .training = true, .eps = eps});
          });
}

// `input` is [N, C, H, W], with an even C.
void compare_channel_norms(const Tensor& input, Real spread, double eps) {
  const IntList sizes = input.sizes();
  const Array array(input);
  for (const Layout layout : kLayouts) {
    const Tensor x = with_layout(input, layout);
    compare_batch_norm(x, spread, eps);
    for (const std::int64_t groups : {std::int64_t{2}, sizes[1]}) {
      compare(x, {array, Membership::of_groups(sizes, groups), eps}, spread,
              [&](const Tensor& in, const Tensor& weight, const Tensor& bias) {
                return group_norm(in, groups, {.weight = weight, .bias = bias, .eps = eps});
              });
    }
  }
}

void compare_layer_norms(const Tensor& x, Real spread, double eps) {
  const IntList sample = x.sizes().drop_first(1);
  const Membership members = Membership::of_layer(x.sizes(), std::ssize(sample));
  compare(x, {Array(x), members, eps}, spread,
          [&](const Tensor& in, const Tensor& weight, const Tensor& bias) {
            return layer_norm(in, sample, {.weight = weight, .bias = bias, .eps = eps});
          });
  compare(x, {Array(x), members, eps, false}, spread,
          [&](const Tensor& in, const Tensor& weight, const Tensor&) {
            return rms_norm(in, sample, {.weight = weight, .eps = eps});
          });
}

constexpr std::array kDTypes = {DType::kFloat32, DType::kFloat16, DType::kFloat32, DType::kFloat64,
                                DType::kBFloat16};

TEST(CudaNorms, OverChannelsMatchTheFormulasInEveryLayout) {
  std::size_t turn = 0;
  for (const Ints& sizes : {Ints{3, 4, 8, 8},
                            {40, 6, 2, 4},
                            {2, 70, 5, 7},
                            {2, 4, 33, 33},
                            {3, 4, 4, 10},
                            {1100, 4, 1, 5},
                            {2, 4, 2, 3},
                            {1, 4, 91, 92},
                            {3, 4, 5, 12}}) {
    const double centre = turn % 2 == 0 ? 20 : 0;
    const DType dtype = kDTypes[turn++ % kDTypes.size()];
    compare_channel_norms(uniform(sizes, centre - 4, centre + 4).make(dtype), 1, 0.5);
  }
}

TEST(CudaNorms, OverRowsMatchTheFormulasAtEveryLength) {
  std::size_t turn = 0;
  for (const Ints& sizes : {Ints{300, 12},
                            {70, 136},
                            {5, 1024},
                            {3, 1025},
                            {2, 8200},
                            {2, 8192},
                            {40, 7},
                            {2, 9001},
                            {2, 4100},
                            {2, 16392},
                            {150, 520}}) {
    const double centre = turn % 2 == 0 ? 20 : 0;
    const DType dtype = kDTypes[turn++ % kDTypes.size()];
    compare_layer_norms(uniform(sizes, centre - 4, centre + 4).make(dtype), 1, 0.5);
  }
}

// With packs and without, and in more rounds than one.
TEST(CudaNorms, OverSetsThatBlocksShareMatchTheFormula) {
  compare_batch_norm(uniform({6, 2, 56, 56}).make(), 1, 0.5);
  compare_batch_norm(uniform({5, 2, 60, 60}, 16, 24).make(DType::kBFloat16), 1, 0.5);
  compare_batch_norm(uniform({9, 2, 33, 33}).make(DType::kFloat16), 1, 0.5);
  compare_batch_norm(uniform({2, 1, 257, 257}).make(DType::kFloat64), 1, 0.5);
  const std::int64_t one_wave = cuda::device_properties().multiprocessors;
  compare_batch_norm(uniform({7, one_wave, 56, 56}).make(), 1, 0.5);
}

// Tiles of which the last is narrower, and tiles whose width does not divide a block.
TEST(CudaNorms, OverPacksOfColumnsMatchTheFormula) {
  compare_batch_norm(uniform({700, 132}, 16, 24).make(DType::kBFloat16), 1, 0.5);
  compare_batch_norm(uniform({2100, 12}).make(DType::kFloat16), 1, 0.5);
}

TEST(CudaNorms, WithGivenStatisticsMatchTheFormulaInEveryLayout) {
  for (const Ints& sizes : {Ints{3, 4, 8, 8}, {1100, 4, 1, 5}, {1, 2, 91, 92}, {1, 4, 45, 45}}) {
    const Tensor mean = gpu(uniform({sizes[1]}).make());
    const Tensor var = gpu(uniform({sizes[1]}, 0.5, 4).make());
    for (const Layout layout : kLayouts) {
      const Tensor x = with_layout(uniform(sizes).make(), layout);
      PlainNorm plain = {Array(x), Membership::of_batch(sizes)};
      plain.given = Moments{Array(mean), Array(var)};
      compare(x, plain, 1, [&](const Tensor& in, const Tensor& weight, const Tensor& bias) {
        return batch_norm(in, mean, var, weight, bias);
      });
    }
  }
}

TEST(CudaNormalize, MatchesTheCpuOnSplitLines) {
  for (const Ints& sizes : {Ints{2, 8200}, {2, 1100, 9}, {2, 1100, 8}}) {
    const auto run = [&](Device device) {
      const Tensor x = internal::on_device(uniform(sizes).make(), device).requires_grad_();
      const Tensor y = normalize(x);
      y.backward(internal::on_device(uniform(sizes).make(DType::kFloat32, 1), device));
      return std::array{y, x.grad()};
    };
    const auto actual = run(kCUDA);
    const auto expected = run(kCPU);
    EXPECT_TRUE(is_close(actual[0], expected[0], {.relative = 4}));
    EXPECT_TRUE(is_close(actual[1], expected[1], {.absolute = 1}));
  }
}

// Whole sets, sets that are merged from parts, and one whose parts meet.
void compare_around(Real centre, Real spread, DType dtype = DType::kFloat32, double eps = 1e-5) {
  SCOPED_TRACE(::testing::Message() << centre << " +- " << spread);
  const auto around = [&](const Ints& sizes) {
    return uniform(sizes, -1, 1).mapped([=](Real u) { return centre + spread * u; }).make(dtype);
  };
  compare_channel_norms(around({2, 4, 5, 7}), spread, eps);
  compare_layer_norms(around({2, 4, 5, 7}), spread, eps);
  compare_batch_norm(around({3, 1, 53, 53}), spread, eps);
}

TEST(CudaStatistics, AreCentredFirst) {
  compare_around(1e4, 1);
  compare_around(1 << 24, 4);  // a few neighbouring floats
  const Tensor x = computed({200000, 2}, [](IntList at) { return 100 + 0.2 * (at[0] % 2); }).make();
  EXPECT_TRUE(has_elements(select(train(x), 0, 1), {0.9995004, 0.9995004}, kRounded));
}

// A long double does not hold such a mean to enough digits, so the reference gets the deviations.
TEST(CudaStatistics, AreCentredFirstInFloat64) {
  const Input deviations =
      uniform({3, 2, 40}, -999, 999).mapped([](Real u) { return std::round(u); });
  const Tensor x = deviations.make(DType::kFloat64);
  const Tensor far = map(Array(x), x.dtype(), [](Real d) { return d + 0x1p52; }).to_tensor();
  EXPECT_TRUE(is_close(train(far), PlainNorm{Array(x), Membership::of_batch(x.sizes())}.output(),
                       kRounded));
}

TEST(CudaStatistics, NeitherOverflowNorUnderflow) {
  compare_around(0, 1e25);
  compare_around(1e33, 1e30);
  compare_around(0, 3e38);
  compare_around(0, 1.7e308, DType::kFloat64);
  compare_around(1e200, 1e200, DType::kFloat64);
  compare_around(1e-29, 1e-30, DType::kFloat32, 1e-70);
  compare_around(0, 1e-160, DType::kFloat64, 1e-322);
  EXPECT_TRUE(
      has_elements(layer_norm(gpu(tensor({0.0, 3e-44})), 2, {.eps = 0}), {-1, 1}, kRounded));
  EXPECT_TRUE(has_elements(normalize(gpu(tensor({{2.4e38, 3.2e38}, {3e-30, 4e-30}})), {.eps = 0}),
                           {{0.6, 0.8}, {0.6, 0.8}}, kRounded));
  EXPECT_TRUE(has_elements(normalize(gpu(tensor({{1e38, 3e38}, {1, 3}})), 1),
                           {{0.25, 0.75}, {0.25, 0.75}}, kRounded));
}

TEST(CudaStatistics, OfEqualElementsGiveZeros) {
  for (const double value : {0.0, 0.1, 1e-30, 12345.678, 3e38}) {
    const Tensor x = gpu(computed({7, 3, 77}, [&](IntList) { return value; }).make());
    const Array zeros(x.sizes(), x.dtype());
    EXPECT_TRUE(is_close(batch_norm(x, {}, {}, {.training = true, .eps = 1e-90}), zeros, kExact));
    EXPECT_TRUE(is_close(layer_norm(x, 77, {.eps = 1e-90}), zeros, kExact)) << value;
  }
}

TEST(CudaStatistics, OfOneSetDoNotDependOnAnother) {
  const Tensor x = gpu(tensor({{0.1, -0.7, 0.4}, {kNaN, 1, 2}, {1e30, 2e30, 4e30}, {50, 51, 53}}));
  for (const int row : {0, 2, 3}) {
    EXPECT_TRUE(is_identical(select(layer_norm(x, 3), 0, row), layer_norm(select(x, 0, row), 3)));
  }
}

TEST(CudaGradients, DoNotOverflowOnTheWay) {
  const Tensor x = gpu(tensor({{-1.0, 1.0}, {-1.0, 1.0}, {1.0, -1.0}, {1.0, -1.0}}));
  const Tensor bias = gpu(tensor({0.0, 0.0})).requires_grad_();
  const Tensor incoming = gpu(tensor({{3e38, 0}, {3e38, 0}, {-3e38, 0}, {-3e38, 0}}));
  x.requires_grad_();
  for (const Tensor& y :
       {layer_norm(x, 2, {.bias = bias}), batch_norm(x, {}, {}, {}, bias, true)}) {
    const std::vector<Tensor> gradients =
        autograd::grad({y}, {x, bias}, {.grad_outputs = {incoming}});
    for (const float slope : gradients[0].to_vector<float>()) EXPECT_LT(std::abs(slope), 1e35);
    EXPECT_TRUE(has_elements(gradients[1], {0, 0}));
  }

  // A gradient and the mean of all differ by more than the largest float.
  const Tensor row = gpu(tensor({0.0, -4.0, 4.0})).requires_grad_();
  const Tensor steep = gpu(tensor({3e38, -3e38, -3e38}));
  layer_norm(row, 3).backward(steep);
  const PlainNorm plain = {Array(row), Membership::of_layer(row.sizes(), 1)};
  EXPECT_TRUE(is_close(row.grad(), plain.gradients(Array(steep)).input, kRounded));
}

TEST(CudaGradients, OfParametersDoNotOverflowOverManySamples) {
  constexpr std::int64_t kRows = 8192;
  const Tensor x = gpu(computed({kRows, 2}, [](IntList at) { return at[1]; }).make());
  const Tensor weight = gpu(tensor({1.0, 1.0})).requires_grad_();
  const Tensor bias = gpu(tensor({0.0, 0.0})).requires_grad_();
  const auto huge = [](IntList at) { return at[0] < kRows / 2 ? 0x1p127 : -0x1p127; };
  layer_norm(x, 2, {.weight = weight, .bias = bias, .eps = 0})
      .backward(gpu(computed({kRows, 2}, huge).make()));
  EXPECT_TRUE(has_elements(weight.grad(), {0, 0}));
  EXPECT_TRUE(has_elements(bias.grad(), {0, 0}));
}

TEST(CudaEvaluation, DoesNotOverflowOnTheWay) {
  const Tensor x = gpu(tensor({{3e38}, {kInf}})).requires_grad_();
  const Tensor y = batch_norm(x, gpu(tensor({-3e38})), gpu(tensor({16.0})), {.eps = 0});
  EXPECT_TRUE(has_elements(y, {{1.5e38}, {kInf}}));
  y.backward(gpu(tensor({{1.0}, {1.0}})));
  EXPECT_TRUE(has_elements(x.grad(), {{0.25}, {0.25}}));
}

TEST(CudaRunningStatistics, MoveAsOnTheCpu) {
  for (const Ints& sizes : {Ints{5, 3, 40}, {1, 3, 40}, {70, 3, 2}}) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat16}) {
      const auto run = [&](Device device) {
        const Tensor x = internal::on_device(uniform(sizes).make(dtype), device);
        Tensor table = internal::on_device(uniform({3, 4}, 1, 2).make(dtype), device);
        batch_norm(x, select(table, 1, 0), select(table, 1, 1), {.training = true});
        instance_norm(x, {.running_mean = select(table, 1, 2), .running_var = select(table, 1, 3)});
        return table;
      };
      EXPECT_TRUE(is_close(run(kCUDA), run(kCPU)));
    }
  }
}

TEST(CudaRunningStatistics, GiveNoWeightToATermWithoutAShareAndDoNotOverflow) {
  const Tensor mean = gpu(tensor({kInf}));
  const Tensor var = gpu(tensor({kNaN}));
  train(tensor({{1.0}, {3.0}}), mean, var, 1);
  train(tensor({{kInf}, {3.0}}), mean, var, 0);
  EXPECT_TRUE(has_elements(mean, {2}));
  EXPECT_TRUE(has_elements(var, {2}));
  train(tensor({{-1e20}, {3e20}}), mean, var, 1e-3);
  EXPECT_TRUE(has_elements(mean, {1e17}, kRounded));
  EXPECT_TRUE(has_elements(var, {8e37}, kRounded));
}

TEST(CudaRunningStatistics, AreWrittenAsFarAsAutogradKnows) {
  const Tensor mean = gpu(tensor({0.0}));
  const Tensor var = gpu(tensor({1.0}));
  const Tensor x = gpu(tensor({{1.0}, {3.0}})).requires_grad_();
  const std::array saving = {x * mean, x * var};
  train(x, mean, var);
  for (const Tensor& y : saving) EXPECT_TRUE(throws([&] { y.backward(x); }, "MulBackward0"));
}

TEST(CudaRunningStatistics, MayBeTheBias) {
  const Tensor x = gpu(uniform({4, 3, 40}).make());
  const Tensor mean = gpu(tensor({1.0, 2.0, 3.0}));
  const Tensor expected = batch_norm(x, {}, {}, {}, mean, true);
  EXPECT_TRUE(is_identical(batch_norm(x, mean, mean * 2, {}, mean, true), expected));
}

}  // namespace
}  // namespace tessera::harness
