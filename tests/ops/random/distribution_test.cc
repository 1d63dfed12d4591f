#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <set>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/clone.h"
#include "tessera/ops/normal_.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/uniform_.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kSamples = 1 << 19;

// Pearson's test that neighbours, as pairs, fall evenly on a grid over the unit square. That checks
// both the distribution and their independence. The bound is five standard deviations.
void expect_uniform_and_independent(const Tensor& x, double (*cumulative)(double)) {
  constexpr int kSide = 32;
  const std::vector<double> values = x.to_vector<double>();
  const auto bin = [&](std::size_t i) {
    return std::min(static_cast<int>(cumulative(values[i]) * kSide), kSide - 1);
  };
  for (const std::size_t first : {0, 1}) {  // within a pair of normal values, and across two
    std::vector<double> counts(std::size_t{kSide} * kSide);
    for (std::size_t i = first; i + 1 < values.size(); i += 2)
      ++counts.at(bin(i) * kSide + bin(i + 1));
    const auto cells = static_cast<double>(counts.size());
    const double expected = kSamples / 2.0 / cells;
    double chi_squared = 0;
    for (const double count : counts) chi_squared += std::pow(count - expected, 2) / expected;
    EXPECT_NEAR(chi_squared, cells - 1, 5 * std::sqrt(2 * cells)) << x.dtype();
  }
}

std::set<double> distinct(const Tensor& x) {
  const std::vector<double> values = x.to_vector<double>();
  return {values.begin(), values.end()};
}

TEST(Uniform, IsEven) {
  manual_seed(0);
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    expect_uniform_and_independent(uniform_(zeros(kSamples, {.dtype = dtype}), -3, 5),
                                   [](double x) { return (x + 3) / 8; });
  }
}

TEST(Uniform, StaysInsideItsRangeInEveryDType) {
  manual_seed(0);
  for (const DType dtype : kFloating.to_vector()) {
    for (const Floats& range :
         {Floats{0, 1}, Floats{0.7, 0.8}, Floats{-0.8, -0.7}, Floats{-1e-6, 0}}) {
      const Tensor x = uniform_(zeros(50'000, {.dtype = dtype}), range[0], range[1]);
      const auto [lowest, highest] = std::ranges::minmax(x.to_vector<double>());
      EXPECT_GE(lowest, range[0]) << dtype;
      EXPECT_LT(highest, std::min<Real>(range[1], round_to(dtype, range[1]))) << dtype;
    }
  }
}

TEST(Uniform, NeverRoundsUpToItsBound) {
  const Tensor doubles = zeros(200, {.dtype = DType::kFloat64});
  manual_seed(0);
  EXPECT_EQ(distinct(uniform_(zeros(200), 0x1p23, 0x1p23 + 2)), (std::set{0x1p23, 0x1p23 + 1}));
  EXPECT_EQ(distinct(uniform_(doubles, 0x1p52, 0x1p52 + 2)), (std::set{0x1p52, 0x1p52 + 1}));
  EXPECT_EQ(distinct(uniform_(doubles, 3, 3)), std::set{3.0});
}

TEST(Normal, IsNormal) {
  manual_seed(0);
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor x = normal_(zeros(kSamples, {.dtype = dtype}), 1, 2);
    expect_uniform_and_independent(
        x, [](double value) { return std::erfc((1 - value) / 2 / std::numbers::sqrt2) / 2; });
    const double expected = kSamples * std::erfc(3.5 / std::numbers::sqrt2);
    const auto in_tails = std::ranges::count_if(
        x.to_vector<double>(), [](double value) { return std::abs(value - 1) > 7; });
    EXPECT_NEAR(static_cast<double>(in_tails), expected, 5 * std::sqrt(expected));
  }
}

// With 64 bits for each element, one of three integers in this range would be twice as likely.
TEST(Randint, IsEvenInSmallAndHugeRanges) {
  manual_seed(0);
  expect_uniform_and_independent(randint(-48, 48, kSamples),
                                 [](double x) { return (x + 48.5) / 96; });
  const Tensor x = randint(INT64_MIN, std::int64_t{1} << 62, kSamples);
  expect_uniform_and_independent(x, [](double value) { return (value + 0x1p63) / 0x1.8p63; });
  const auto multiples = std::ranges::count_if(x.to_vector<std::int64_t>(), [](std::int64_t value) {
    return (static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63) % 3 == 0;
  });
  EXPECT_NEAR(static_cast<double>(multiples) / kSamples, 1.0 / 3, 0.004);
}

TEST(Randint, ReachesBothEnds) {
  manual_seed(0);
  EXPECT_EQ(distinct(randint(-128, 128, 10'000, {.dtype = DType::kInt8})).size(), 256U);
  EXPECT_EQ(distinct(randint(2, 100, {.dtype = DType::kBool})).size(), 2U);
  EXPECT_TRUE(has_elements(randint(INT64_MAX - 1, INT64_MAX, {}), INT64_MAX - 1));
}

TEST(Randint, WarnsAndStaysInRangeWhereADTypeLacksIntegers) {
  manual_seed(0);
  Tensor x;
  EXPECT_EQ(warnings_of([&] { x = randint(257, 264, 200, {.dtype = DType::kBFloat16}); }).size(),
            1U);
  EXPECT_EQ(distinct(x), (std::set{258.0, 260.0, 262.0}));
  EXPECT_TRUE(warnings_of([] { randint(-256, 257, 1, {.dtype = DType::kBFloat16}); }).empty());
}

TEST(Random, ThreadsNeverDrawTheSameBlock) {
  constexpr std::int64_t kDraws = 500;
  manual_seed(0);
  std::vector<Floats> drawn(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(drawn.size());
    for (Floats& values : drawn) {
      threads.emplace_back([&values] {
        for (int i = 0; i < kDraws; ++i) {
          values.push_back(rand({}, {.dtype = DType::kFloat64}).item<double>());
        }
      });
    }
  }
  std::set<double> all;
  for (const Floats& values : drawn) all.insert(values.begin(), values.end());
  EXPECT_EQ(all.size(), drawn.size() * kDraws);
}

TEST(Random, RefillingCutsTheGradientOff) {
  const Tensor leaf = randn({}, {.requires_grad = true});
  EXPECT_TRUE(throws([&] { uniform_(leaf); }, "leaf"));
  const Tensor refilled = normal_(clone(leaf));
  EXPECT_EQ(refilled.grad_fn_name(), "NormalBackward0");
  refilled.backward();
  EXPECT_TRUE(has_elements(leaf.grad(), 0));
}

}  // namespace
}  // namespace tessera::harness
