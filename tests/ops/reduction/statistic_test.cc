#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/expand.h"
#include "tessera/ops/logsumexp.h"
#include "tessera/ops/prod.h"
#include "tessera/ops/std.h"
#include "tessera/ops/var.h"
#include "tessera/ops/vector_norm.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/reduction/gradient_of.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kClose = {.relative = 4};
constexpr double kSqrt2 = std::numbers::sqrt2;

Tensor std_of(const Tensor& x) { return tessera::std(x); }

TEST(Var, IsCentredFirst) {
  // The mean, 1e8 + 4, lies between two floats.
  const Tensor x = computed({200000, 2}, [](IntList at) { return 1e8 + 8 * (at[0] % 2); }).make();
  EXPECT_TRUE(has_elements(var(x, 0, {.correction = 0}), {16, 16}, kClose));
  EXPECT_TRUE(has_elements(gradient_of(std_of, tensor({1e8F, 1e8F + 8})), {-1 / kSqrt2, 1 / kSqrt2},
                           kClose));
}

TEST(Std, OfEqualElementsIsZeroAndSoIsItsGradient) {
  const Tensor x = expand(tensor(0.1F), {1001});
  EXPECT_TRUE(has_elements(std_of(x), 0));
  EXPECT_TRUE(has_elements(vector_norm(gradient_of(std_of, x), kInf), 0));
}

TEST(Var, WarnsWithoutDegreesOfFreedom) {
  const std::vector<std::string> warnings = warnings_of([] {
    EXPECT_TRUE(has_elements(var(tensor({1.0F, 2.0F}), {.correction = 3}), kInf));
    EXPECT_TRUE(has_elements(std_of(tensor(1.0F)), kNaN));
  });
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_TRUE(warnings[1].starts_with("std: no degrees of freedom")) << warnings[1];
}

void expect_squares_are_no_limit(double size, DType dtype) {
  const Tensor x = literal({{3 * size, -4 * size}, {0, 0}, {3, 4}}).make(dtype);
  EXPECT_TRUE(has_elements(vector_norm(x, 2, 1), {5 * size, 0, 5}, kClose));
  EXPECT_TRUE(has_elements(vector_norm(x, -2, 1), {2.4 * size, 0, 2.4}, kClose));
  EXPECT_TRUE(has_elements(tessera::std(x, 1, {.correction = 0}), {3.5 * size, 0, 0.5}, kClose));
  EXPECT_TRUE(has_elements(gradient_of([](const Tensor& y) { return vector_norm(y, 2, 1); }, x),
                           {{0.6, -0.8}, {0, 0}, {0.6, 0.8}}, kClose));
}

TEST(Powers, NeitherOverflowNorUnderflowOnTheWay) {
  for_each_instruction_set([] {
    expect_squares_are_no_limit(0x1p100, DType::kFloat32);
    expect_squares_are_no_limit(0x1p-100, DType::kFloat32);
    expect_squares_are_no_limit(0x1p900, DType::kFloat64);
    expect_squares_are_no_limit(0x1p-900, DType::kFloat64);
    EXPECT_TRUE(has_elements(vector_norm(tensor({3.0F, -30.0F}), 1000), 30));
    EXPECT_TRUE(has_elements(var(tensor({0x1p63F, -0x1p63F, 0x1p63F, -0x1p63F}), {.correction = 0}),
                             0x1p126));
  });
}

TEST(Std, TakesDeviationsBeyondTheLargestFloat) {
  const Tensor x = tensor({-0x1.8p127F, 0x1.8p127F, 0x1.8p127F, 0x1.8p127F});
  EXPECT_TRUE(has_elements(std_of(x), 0x1.8p127, kClose));
  EXPECT_TRUE(has_elements(gradient_of(std_of, x), {-0.5, 1.0 / 6, 1.0 / 6, 1.0 / 6}, kClose));
}

TEST(VectorNorm, StaysAccurateOverLongSums) {
  const Tensor x = computed({1000000}, [](IntList) { return 0.1; }).make();
  EXPECT_TRUE(has_elements(vector_norm(x, 1), 100000, kClose));
  EXPECT_TRUE(has_elements(vector_norm(x), 100, kClose));
}

TEST(VectorNorm, GradientsAtZerosAndTiesArePyTorchs) {
  const auto gradient = [](double ord) {
    return gradient_of([=](const Tensor& x) { return vector_norm(x, ord); },
                       tensor({0.0, 2.0, -2.0}));
  };
  EXPECT_TRUE(has_elements(gradient(0.5), {0, 2, -2}, kClose));
  EXPECT_TRUE(has_elements(gradient(1), {0, 1, -1}));
  EXPECT_TRUE(has_elements(gradient(kInf), {0, 0.5, -0.5}));
}

TEST(Logsumexp, HasTheSoftmaxAsItsGradientAtEverySize) {
  const Tensor x = literal({{1e8, 1e8}, {kInf, 1}, {-kInf, 1}, {-kInf, -kInf}}).make();
  EXPECT_TRUE(has_elements(gradient_of([](const Tensor& y) { return logsumexp(y, 1); }, x),
                           {{0.5, 0.5}, {1, 0}, {0, 1}, {0, 0}}));
}

TEST(Prod, NeitherOverflowsNorUnderflowsOnTheWay) {
  const Tensor halves = computed({4002}, [](IntList at) -> Real {
                          if (at[0] >= 4000) return -3;
                          return at[0] < 2000 ? 0x1p100 : 0x1p-100;
                        }).make();
  for_each_instruction_set([&] {
    EXPECT_TRUE(has_elements(prod(halves), 9));
    const Tensor x = literal({{0x3p900, 0x1p900, -0x1p-900, 0x1p-900},
                              {0x3p-1074, 0x1p-10, 0x1p1000, 0x1p84},
                              {1e300, 1e300, 1e300, 0.0},
                              {1e300, 1e300, -1e300, 1.0}})
                         .make(DType::kFloat64);
    EXPECT_TRUE(has_elements(prod(x, 1), {-3, 3, 0, -kInf}));
  });
}

// Factors of every size and sign, whose powers of two cancel between the two halves of `dim`.
Tensor cancelling_factors(const Ints& sizes, std::int64_t dim, DType dtype) {
  const int range = dtype == DType::kFloat64 ? 1000 : 120;
  const Input factors = computed(sizes, [&](IntList at) -> Real {
    const std::int64_t half = sizes[dim] / 2;
    const std::int64_t mix = 7 * at[0] + 13 * at[1] + 5 * at[2];
    const std::int64_t power = at[dim] == 2 * half ? 0 : (at[dim] % half * 37 + 60) % range;
    const Real significand = (mix % 3 == 0 ? -1 : 1) * (1 + (mix % 11 - 5) / Real{8192});
    return std::ldexp(significand, at[dim] < half ? power : -power);
  });
  return factors.make(dtype);
}

TEST(Prod, StaysInRangeForRandomShapesAndLayouts) {
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the same in every run
  const Ints extents = {2, 3, 9, 29, 70, 251, 530, 5001, 33000};
  for (int trial = 0; trial < 60;) {
    Ints sizes(3);
    for (std::int64_t& size : sizes) size = engine() % 3 == 0 ? 1 : extents[engine() % 9];
    const std::int64_t dim = engine() % 3;
    if (sizes[dim] == 1 || sizes[0] * sizes[1] * sizes[2] > 140000) continue;
    const DType dtype = ++trial % 3 == 0 ? DType::kFloat64 : DType::kFloat32;
    const Tensor x =
        with_layout(cancelling_factors(sizes, dim, dtype),
                    trial % 2 == 0 ? Layout::kContiguous : kStridedLayouts[engine() % 6]);
    const Array factors(x);
    Ints kept = sizes;
    kept[dim] = 1;
    // Taking the two halves in turns keeps the reference in range.
    const Array expected = generate(kept, dtype, [&](IntList at) {
      Ints index = at.to_vector();
      const std::int64_t half = sizes[dim] / 2;
      Real product = 1;
      for (std::int64_t i = 0; i < sizes[dim]; ++i) {
        index[dim] = i == 2 * half ? i : i / 2 + i % 2 * half;
        product *= factors.at(index);
      }
      return product;
    });
    const Tolerance roundings = {.relative = dtype == DType::kFloat64 ? 1.0 * sizes[dim] : 1};
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(prod(x, dim, /*keepdim=*/true), expected, roundings))
          << x.sizes() << " with strides " << x.strides() << " along " << dim;
    });
  }
}

// Rows go a vector at a time, and those of up to six vectors side by side.
TEST(Prod, KeepsEachOfManyShortRowsInRange) {
  for (std::int64_t length = 12; length <= 52; ++length) {
    const auto factor = [&](IntList at) -> Real {
      if (at[1] == length - 1) return at[0] - 5;
      if (at[1] >= (length - 1) / 2 * 2) return 1;
      return at[1] % 2 == 0 ? 0x1p127 : 0x1p-127;
    };
    const Tensor x = computed({19, length}, factor).make();
    const Array expected = generate({19}, x.dtype(), [](IntList at) -> Real { return at[0] - 5; });
    for_each_instruction_set(
        [&] { EXPECT_TRUE(is_close(prod(x, 1), expected, kExact)) << length; });
  }
}

TEST(Prod, OfLongLinesKeepsZerosInfinitiesAndNaN) {
  const Tensor x = computed({5, 100}, [](IntList at) -> Real {
                     const Floats first = {0, -kInf, kNaN, 0, 0x1p-149};
                     if (at[1] == 0) return first[at[0]];
                     return at[0] == 3 && at[1] == 99 ? kInf : 2;
                   }).make();
  for_each_instruction_set(
      [&] { EXPECT_TRUE(has_elements(prod(x, 1), {0, -kInf, kNaN, kNaN, 0x1p-50})); });
}

TEST(Prod, HasAGradientWhereItsResultUnderflowsOrIsInfinite) {
  const auto of_prod = [](const Tensor& x) { return prod(x); };
  EXPECT_TRUE(
      has_elements(gradient_of(of_prod, tensor({0x1p-100F, 0x1p-90F})), {0x1p-90, 0x1p-100}));
  EXPECT_TRUE(has_elements(gradient_of(of_prod, tensor({kInf, 2.0})), {2, kInf}));
}

}  // namespace
}  // namespace tessera::harness
