// Random shapes, layouts and options against the plain formulas, through every plan of the kernels.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/threads.h"
#include "tessera/ops/batch_norm.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/group_norm.h"
#include "tessera/ops/instance_norm.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/normalize.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/rms_norm.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/normalization/plain_norm.h"

namespace tessera::harness {
namespace {

constexpr int kTrials = 30;
constexpr std::int64_t kMostElements = 80000;

// One random call.
class Draw {
 public:
  explicit Draw(int seed) : engine_(seed) {
    dtype_ = one_of({DType::kFloat32, DType::kFloat32, DType::kFloat32, DType::kFloat64,
                     DType::kFloat16, DType::kBFloat16});
    parameter_dtype_ = flip() ? dtype_ : internal::compute_dtype(dtype_);
    layout_ = one_of({Layout::kContiguous, Layout::kContiguous, Layout::kChannelsLast,
                      Layout::kChannelsLast, Layout::kOffset, Layout::kPaddedRows});
  }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  bool flip() { return one_of({false, true}); }

  // [N, C], [N, C, L] or [N, C, H, W], with C a multiple of `groups`, and at least `fewest`
  // positions.
  Ints sizes(std::int64_t groups = 1, std::int64_t fewest = 1) {
    for (;;) {
      Ints sizes = {one_of({3, 4, 9, 48, 301, 2100}), groups * one_of({1, 2, 3, 16, 37, 600})};
      const std::int64_t positions = one_of({1, 1, 3, 7, 36, 67, 260, 1030, 4500, 9001});
      if (positions < fewest || sizes[0] * sizes[1] * positions > kMostElements) continue;
      if (positions > 1) sizes.push_back(positions);
      if (positions > 1 && one_of({false, true, true})) sizes.push_back(1);
      return sizes;
    }
  }

  // Half of the inputs lie far from zero.
  Tensor input(IntList sizes) {
    const double centre = one_of({0, 20});
    return with_layout(make(sizes, dtype_, centre - 4, centre + 4), layout_);
  }

  Tensor gradient(IntList sizes) {
    const Layout layout = flip() ? layout_ : Layout::kContiguous;
    return with_layout(make(sizes, dtype_, -1, 2), layout);
  }

  Tensor parameter(IntList sizes, double low = -2) {
    const Layout layout = one_of({Layout::kContiguous, Layout::kGaps});
    return with_layout(make(sizes, parameter_dtype_, low, 2), layout);
  }

  Tensor optional_parameter(IntList sizes) {
    return one_of({false, true, true}) ? parameter(sizes) : Tensor();
  }

 private:
  Tensor make(IntList sizes, DType dtype, double low, double high) {
    return uniform(sizes, low, high).make(dtype, engine_());
  }

  std::mt19937 engine_;
  DType dtype_;
  DType parameter_dtype_;
  Layout layout_;
};

::testing::AssertionResult agrees(const Tensor& actual, const Array& expected) {
  return is_close(actual, expected, {.absolute = 16});  // sums cancel
}

using Norm = absl::FunctionRef<Tensor(const Tensor& x, const Tensor& weight, const Tensor& bias)>;

// Compares the result of `norm`, and a random choice of its gradients, with those of `plain`.
void compare(Draw& draw, const Tensor& x, PlainNorm plain, Norm norm) {
  SCOPED_TRACE(::testing::Message() << x.dtype() << x.sizes() << " with strides " << x.strides());
  const Tensor weight = draw.optional_parameter(plain.members.parameter_sizes);
  const Tensor bias =
      plain.centres ? draw.optional_parameter(plain.members.parameter_sizes) : Tensor();
  if (weight.defined()) plain.weight = Array(weight);
  if (bias.defined()) plain.bias = Array(bias);
  const Tensor incoming = draw.gradient(x.sizes());
  const PlainGradients gradients = plain.gradients(Array(incoming));

  std::vector<Tensor> leaves;
  std::vector<Array> expected;
  const auto want = [&](const Tensor& leaf, const Array& gradient) {
    leaves.push_back(leaf.requires_grad_());
    expected.push_back(gradient);
  };
  if (weight.defined() && draw.one_of({false, true, true})) want(weight, gradients.weight);
  if (bias.defined() && draw.one_of({false, true, true})) want(bias, gradients.bias);
  if (leaves.empty() || draw.one_of({false, true, true, true})) want(x, gradients.input);
  expected.push_back(plain.output());

  const auto run = [&] {
    const Tensor y = norm(x, weight, bias);
    std::vector<Tensor> results = autograd::grad({y}, leaves, {.grad_outputs = {incoming}});
    results.push_back(y);
    return results;
  };
  for_each_instruction_set([&] {
    const std::vector<Tensor> results = run();
    const ThreadLimitGuard alone(1);
    const std::vector<Tensor> serial = run();
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(agrees(results[i], expected[i])) << "tensor " << i << " of " << results.size();
      EXPECT_TRUE(equal(results[i], serial[i])) << "tensor " << i << " of " << results.size();
    }
  });
}

// Compares what `update` does to running statistics with the moments of `plain`.
void compare_updates(Draw& draw, const PlainNorm& plain,
                     absl::FunctionRef<void(const Tensor& mean, const Tensor& var)> update) {
  const Ints& sizes = plain.members.parameter_sizes;
  const Tensor mean = draw.parameter(sizes);
  const Tensor var = draw.parameter(sizes, 0.5);
  const auto kept = [](const Tensor& old) {
    return map(Array(old), old.dtype(), [](Real x) { return 0.75 * x; });
  };
  Moments expected = {kept(mean), kept(var)};
  const Moments moments = plain.moments();
  const Real share = Real{0.25} * sizes[0] / plain.members.sets;
  const Real size = static_cast<Real>(plain.input.numel()) / plain.members.sets;
  for (std::int64_t set = 0; set < plain.members.sets; ++set) {
    expected.mean[set % sizes[0]] += share * moments.mean[set];
    expected.variance[set % sizes[0]] += share * moments.variance[set] * size / (size - 1);
  }
  update(mean, var);
  EXPECT_TRUE(agrees(mean, expected.mean));
  EXPECT_TRUE(agrees(var, expected.variance));
}

// A set of a few elements can have a variance near zero, which no gradient is accurate at.
constexpr double kEps = 0.5;

TEST(RandomShapes, BatchNormInTraining) {
  for (int seed = 0; seed < kTrials; ++seed) {
    Draw draw(seed);
    const Tensor x = draw.input(draw.sizes());
    const PlainNorm plain = {Array(x), Membership::of_batch(x.sizes()), kEps};
    compare_updates(draw, plain, [&](const Tensor& mean, const Tensor& var) {
      batch_norm(x, mean, var, {.training = true, .momentum = 0.25});
    });
    compare(draw, x, plain, [](const Tensor& input, const Tensor& weight, const Tensor& bias) {
      return batch_norm(input, {}, {},
                        {.weight = weight, .bias = bias, .training = true, .eps = kEps});
    });
  }
}

TEST(RandomShapes, BatchNormInEvaluation) {
  for (int seed = 100; seed < 100 + kTrials; ++seed) {
    Draw draw(seed);
    const Tensor x = draw.input(draw.sizes());
    const Tensor mean = draw.parameter({x.size(1)});
    const Tensor var = draw.parameter({x.size(1)}, 0.5);
    PlainNorm plain = {Array(x), Membership::of_batch(x.sizes())};
    plain.given = Moments{Array(mean), Array(var)};
    compare(draw, x, plain, [&](const Tensor& input, const Tensor& weight, const Tensor& bias) {
      return batch_norm(input, mean, var, weight, bias);
    });
  }
}

TEST(RandomShapes, InstanceNorm) {
  for (int seed = 200; seed < 200 + kTrials; ++seed) {
    Draw draw(seed);
    const Tensor x = draw.input(draw.sizes(1, 3));
    const PlainNorm plain = {Array(x), Membership::of_groups(x.sizes(), x.size(1)), kEps};
    compare_updates(draw, plain, [&](const Tensor& mean, const Tensor& var) {
      instance_norm(x, {.running_mean = mean, .running_var = var, .momentum = 0.25});
    });
    compare(draw, x, plain, [](const Tensor& input, const Tensor& weight, const Tensor& bias) {
      return instance_norm(input, {.weight = weight, .bias = bias, .eps = kEps});
    });
  }
}

TEST(ChannelsLast, TakesFewChannelsAtAPrimeNumberOfPixels) {
  for (int seed = 0; seed < 6; ++seed) {
    Draw draw(seed);
    const Tensor x = with_layout(uniform({1 + seed % 2, 3, 17, 19}).make(), Layout::kChannelsLast);
    EXPECT_EQ(instance_norm(x).strides(), x.strides());
    compare(draw, x, {Array(x), Membership::of_groups(x.sizes(), 3), kEps},
            [](const Tensor& input, const Tensor& weight, const Tensor& bias) {
              return instance_norm(input, {.weight = weight, .bias = bias, .eps = kEps});
            });
    compare(draw, x.detach(), {Array(x), Membership::of_batch(x.sizes()), kEps},
            [](const Tensor& input, const Tensor& weight, const Tensor& bias) {
              return batch_norm(input, {}, {},
                                {.weight = weight, .bias = bias, .training = true, .eps = kEps});
            });
  }
}

TEST(RandomShapes, GroupNorm) {
  for (int seed = 300; seed < 300 + kTrials; ++seed) {
    Draw draw(seed);
    const std::int64_t groups = draw.one_of({1, 2, 5, 32});
    const Tensor x = draw.input(draw.sizes(groups));
    compare(draw, x, {Array(x), Membership::of_groups(x.sizes(), groups), kEps},
            [&](const Tensor& input, const Tensor& weight, const Tensor& bias) {
              return group_norm(input, groups, {.weight = weight, .bias = bias, .eps = kEps});
            });
  }
}

TEST(RandomShapes, LayerNormAndRmsNorm) {
  for (int seed = 400; seed < 400 + kTrials; ++seed) {
    Draw draw(seed);
    const Tensor x = draw.input(draw.sizes());
    const IntList shape = x.sizes().drop_first(draw.one_of({0, 1, 1, 1}));
    const bool centres = draw.flip();
    compare(draw, x, {Array(x), Membership::of_layer(x.sizes(), std::ssize(shape)), kEps, centres},
            [&](const Tensor& input, const Tensor& weight, const Tensor& bias) {
              return centres
                         ? layer_norm(input, shape, {.weight = weight, .bias = bias, .eps = kEps})
                         : rms_norm(input, shape, {.weight = weight, .eps = kEps});
            });
  }
}

TEST(RandomShapes, Normalize) {
  for (int seed = 500; seed < 500 + kTrials; ++seed) {
    Draw draw(seed);
    const Tensor x = draw.input(draw.sizes());
    const Ints dims = draw.one_of<Ints>({{0}, {1}, {1}, {-1}, {0, 1}, {0, -1}, {}});
    const Array expected = plain_normalize(Array(x), 2, dims, 1e-12);
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(normalize(x, {.dim = dims}), expected, {.relative = 4}))
          << x.sizes() << " over " << IntList(dims);
    });
  }
}

TEST(Normalize, TakesManyShortRows) {
  for (const std::int64_t length : {2, 7, 8}) {
    const Tensor x = uniform({300, length}).make();
    EXPECT_TRUE(is_close(normalize(x), plain_normalize(Array(x), 2, {1}, 1e-12), {.relative = 4}));
  }
  const Tensor extremes = clone(expand(tensor({{{2.4e38, 3.2e38}, {3e-30, 4e-30}}}), {200, 2, 2}));
  EXPECT_TRUE(is_close(normalize(extremes, {.dim = -1, .eps = 0}),
                       expand(tensor({0.6, 0.8}), {200, 2, 2}), {.relative = 4}));
}

// Results this large are written around the cache. A part of the same call is not.
TEST(LargeResults, AreThoseOfTheirParts) {
  const auto expect_same = [](const Tensor& x, std::int64_t dim, const auto& norm) {
    const auto result_and_gradient = [&](const Tensor& part) {
      const Tensor leaf = part.detach().requires_grad_();
      const Tensor y = norm(leaf);
      return std::vector{y, autograd::grad({y}, {leaf}, {.grad_outputs = {part}})[0]};
    };
    const auto last = [&](const Tensor& whole) { return narrow(whole, dim, -2, 2); };
    const std::vector<Tensor> whole = result_and_gradient(x);
    const std::vector<Tensor> part = result_and_gradient(last(x));
    for (const int i : {0, 1}) EXPECT_TRUE(is_close(last(whole[i]), part[i], {.absolute = 16}));
  };
  const Tensor x = rand({6200, 1024});
  expect_same(x, 0, [](const Tensor& part) { return layer_norm(part, 1024); });
  expect_same(x, 1,
              [](const Tensor& part) { return batch_norm(part, {}, {}, {.training = true}); });
}

}  // namespace
}  // namespace tessera::harness
