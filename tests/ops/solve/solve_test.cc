#include "tessera/ops/solve.h"

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/gradcheck.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/threads.h"
#include "tessera/ops/det.h"
#include "tessera/ops/internal/cofactor_slope.h"
#include "tessera/ops/internal/cofactors.h"
#include "tessera/ops/inv.h"
#include "tessera/ops/matmul.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/solve/plain_solve.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kTolerance = {.relative = 32, .absolute = 32};
constexpr Tolerance kRelative = {.relative = 8};

// One size for the lanes of a vector, and one beyond.
constexpr std::int64_t kSizes[] = {4, 20};

Tensor gradient_of_det(const Tensor& a) {
  const Tensor leaf = a.detach().requires_grad_();
  det(leaf).backward();
  return leaf.grad();
}

TEST(SolveProperties, AgreesWithThePlainDefinitions) {
  std::mt19937_64 engine(7);  // NOLINT(bugprone-random-generator-seed): must repeat
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(engine() % end); };
  const auto arranged = [&](const Tensor& x) {
    const std::int64_t choice = below(2 * std::ssize(kStridedLayouts));
    return choice < std::ssize(kStridedLayouts) ? with_layout(x, kStridedLayouts[choice]) : x;
  };
  for (int i = 0; i < 120; ++i) {
    const std::int64_t n = 1 + below(i % 10 == 0 ? 130 : i % 2 == 0 ? 20 : 5);
    const std::int64_t columns = 1 + below(i % 3 == 0 ? 150 : 4);
    const Ints batch = {1 + below(3), 1 + below(1 + 8000 / (n * (n + columns)))};
    const auto some_of_batch = [&] {
      return Ints{below(4) == 0 ? 1 : batch[0], below(4) == 0 ? 1 : batch[1]};
    };
    const DType dtype = below(2) == 0 ? DType::kFloat32 : DType::kFloat64;
    const bool left = below(3) > 0;
    const Tensor a = arranged(well_conditioned(some_of_batch(), n).make(dtype));
    Ints sizes = some_of_batch();
    sizes.insert(sizes.end(), {left ? n : columns, left ? columns : n});
    const Tensor b = arranged(uniform(sizes).make(dtype, i));
    SCOPED_TRACE(internal::concat(dtype, a.sizes(), a.strides(), ", ", b.sizes(), b.strides()));

    const Array inverse = plain_inverse(Array(a));
    const Array determinant = plain_determinant(Array(a));
    const Array x = left ? plain_product(inverse, Array(b)) : plain_product(Array(b), inverse);
    const Array cofactors = generate(a.sizes(), dtype, [&](IntList at) {
      return determinant(at[0], at[1]) * inverse(at[0], at[1], at[3], at[2]);
    });
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(inv(a), inverse, kTolerance));
      EXPECT_TRUE(is_close(det(a), determinant, kTolerance));
      EXPECT_TRUE(is_close(internal::cofactors(a), cofactors, kTolerance));
      EXPECT_TRUE(is_close(solve(a, b, {.left = left}), x, kTolerance));
    });
  }
}

TEST(Solve, AgreesAroundTheEdgesOfPanelsAndHalves) {
  for (const std::int64_t n : {17, 24, 31, 33, 56, 79, 128, 129}) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor a = well_conditioned({1, 1}, n).make(dtype);
      const Tensor b = uniform({1, 1, n, 2}).make(dtype);
      const Array x = plain_product(plain_inverse(Array(a)), Array(b));
      const Array determinant = plain_determinant(Array(a));
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(solve(a, b), x, kTolerance)) << n;
        EXPECT_TRUE(is_close(det(a), determinant, kTolerance)) << n;
      });
    }
  }
}

// 119 columns take each width of panel and a partial vector, with every instruction set. The
// solution is known, since a plain inverse of these sizes would be slow.
TEST(Solve, SubstitutesInEveryPanelAndByHalves) {
  for (const std::int64_t n : {18, 128, 129, 257, 530}) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor a = well_conditioned({1, 1}, n).make(dtype);
      const Array x(uniform({1, 1, n, 119}).make(dtype));
      const Tensor b = matmul(a, x.to_tensor());
      for_each_instruction_set([&] { EXPECT_TRUE(is_close(solve(a, b), x, kTolerance)) << n; });
    }
  }
}

// The columns of an inverse start with ever more zeros, which are skipped.
TEST(Inv, OfALargeMatrixHasTheSameBitsOnAnyNumberOfThreads) {
  constexpr std::int64_t kN = 417;
  const Tensor a = well_conditioned({}, kN).make();
  const Array identity = generate({kN, kN}, DType::kFloat32,
                                  [](IntList at) -> Real { return at[0] == at[1] ? 1 : 0; });
  for_each_instruction_set([&] {
    const Tensor inverse = inv(a);
    EXPECT_TRUE(is_close(matmul(a, inverse), identity, kTolerance));
    const ThreadLimitGuard one(1);
    EXPECT_TRUE(is_identical(inv(a), inverse));
  });
}

TEST(Inv, RefusesALargeMatrixWithAColumnOfZerosInEitherHalf) {
  constexpr std::int64_t kN = 200;
  for (const std::int64_t column : {0, 37, 150, 199}) {
    const Tensor a = well_conditioned({}, kN).make();
    for (std::int64_t i = 0; i < kN; ++i) a.data<float>()[i * kN + column] = 0;
    EXPECT_TRUE(has_elements(det(a), 0));
    EXPECT_TRUE(throws([&] { inv(a); }, "singular"));
  }
}

TEST(Solve, ResultsAndGradientsDoNotDependOnStrides) {
  const auto outcome = [](const Tensor& a, const Tensor& b) {
    const Tensor seed = uniform(b.sizes()).make();
    a.requires_grad_();
    b.requires_grad_();
    const Tensor x = solve(a, b);
    x.backward(seed);
    inv(a).backward(seed);
    return std::vector<Tensor>{x, a.grad(), b.grad()};
  };
  for (const std::int64_t n : kSizes) {
    const Tensor a = expanded_along(well_conditioned({2, 3}, n).make(), 1);
    const Tensor b = expanded_along(uniform(a.sizes()).make(), 3);
    const std::vector<Tensor> expected = outcome(replicate(a), replicate(b));
    for (const Layout layout : kStridedLayouts) {
      const std::vector<Tensor> actual = outcome(with_layout(a, layout), with_layout(b, layout));
      for (std::size_t i = 0; i < actual.size(); ++i) {
        EXPECT_TRUE(is_close(actual[i], expected[i], kTolerance)) << to_string(layout);
      }
    }
  }
}

TEST(Solve, NamesTheFirstSingularMatrix) {
  for (const std::int64_t n : kSizes) {
    Array matrices(well_conditioned({3, 1, 150}, n).make());
    for (std::int64_t j = 0; j < n; ++j) matrices(1, 0, 77, j, 2) = matrices(2, 0, 5, 1, j) = 0;
    const Tensor a = matrices.to_tensor();
    const char* const message =
        "A must be invertible, got a singular matrix at batch element [1, 0, 77]";
    EXPECT_TRUE(throws([&] { inv(a); }, internal::concat("inv: ", message)));
    EXPECT_TRUE(throws([&] { solve(a, uniform({n}).make()); }, message));
    EXPECT_TRUE(throws([&] { solve(a, uniform({2, 1, 2, 1, n, 1}).make()); }, message));
  }
}

TEST(Solve, NaNStaysInItsMatrix) {
  const Tensor a = tensor({{{0.0, kNaN}, {0.0, 2.0}}, {{2.0, 0.0}, {0.0, 4.0}}});
  EXPECT_TRUE(has_elements(det(a), {kNaN, 8}));
  EXPECT_TRUE(has_elements(inv(tensor({{{kNaN, 1.0}, {1.0, 2.0}}, {{2.0, 0.0}, {0.0, 4.0}}})),
                           {{{kNaN, kNaN}, {kNaN, kNaN}}, {{0.5, 0}, {0, 0.25}}}));
  for (const std::int64_t n : kSizes) {
    EXPECT_TRUE(has_elements(det(padded({{0, 1}, {kNaN, 2}}, n)), kNaN));
    EXPECT_TRUE(has_elements(det(padded({{kInf, 1}, {1, 2}}, n)), kInf));
  }
}

TEST(Solve, LosesNothingToTheRangeOfTheDType) {
  for (const std::int64_t n : kSizes) {
    for (const Tensor& a :
         {padded({{1e20, 0, 0, 0}, {0, 1e20, 0, 0}, {0, 0, 1e-15, 0}, {0, 0, 0, 1e-15}}, n),
          padded({{1e30, 1e30}, {1e-30, 2e-30}}, n),                      // a multiplier underflows
          padded({{3e38, 3e38, 0}, {-3e38, 3e38, 0}, {0, 0, 1e-40}}, n),  // a pivot overflows
          padded({{1e300, 1e300}, {1e-300, 2e-300}}, n, DType::kFloat64)}) {
      EXPECT_TRUE(is_close(det(a), plain_determinant(Array(a)), kRelative));
      EXPECT_TRUE(is_close(inv(a), plain_inverse(Array(a)), kRelative));
    }
    const Tensor b = computed({n}, [](IntList at) { return at[0] < 2 ? 3e38 : 0; }).make();
    const Tensor x = computed({n}, [](IntList at) { return at[0] == 1 ? 3e38 : 0; }).make();
    EXPECT_TRUE(is_close(solve(padded({{1, 1}, {-1, 1}}, n), b), x, kRelative));
  }
}

TEST(Det, TheProductOfManyPivotsDoesNotOverflowOnTheWay) {
  const Tensor a = computed({200, 200}, [](IntList at) -> Real {
                     return at[0] != at[1] ? 0 : at[0] < 100 ? 0x1p200 : 0x1p-200;
                   }).make(DType::kFloat64);
  EXPECT_TRUE(has_elements(det(a), 1));
}

TEST(Det, TheGradientIsFiniteWhereOnlyTheDeterminantIsNot) {
  EXPECT_TRUE(has_elements(gradient_of_det(tensor({{1e30, 0.0}, {0.0, 1e30}})),
                           {{1e30, 0}, {0, 1e30}}, kRelative));
  EXPECT_TRUE(has_elements(gradient_of_det(tensor({{1e-30, 0.0}, {0.0, 1e-30}})),
                           {{1e-30, 0}, {0, 1e-30}}, kRelative));
}

TEST(Det, TheGradientAtASingularMatrixIsItsCofactors) {
  for (const std::int64_t n : kSizes) {
    for (const bool has_zero_column : {false, true}) {
      Array a(well_conditioned({}, n).make(DType::kFloat64));
      for (std::int64_t i = 0; i < n; ++i) a(i, 1) = has_zero_column ? 0 : a(i, 2);
      EXPECT_TRUE(is_close(gradient_of_det(a.to_tensor()), plain_cofactors(a), kTolerance));
    }
  }
}

// Formulas in terms of the inverse lose every digit here.
TEST(Det, TheSecondDerivativeStaysAccurateCloseToASingularMatrix) {
  const Tensor a = tensor({{1.0, 2.0}, {2.0, 4.000001}});
  EXPECT_TRUE(has_elements(internal::cofactor_slope(a, tensor({{1.0, 2.0}, {3.0, 4.0}})),
                           {{4, -3}, {-2, 1}}, kRelative));
}

TEST(Det, HasAThirdDerivative) {
  const auto leaf = [](const Input& x) { return x.make(DType::kFloat64).requires_grad_(); };
  EXPECT_TRUE(autograd::gradcheck([](TensorList x) { return internal::cofactor_slope(x[0], x[1]); },
                                  {leaf(well_conditioned({2}, 4)), leaf(uniform({2, 4, 4}))}));
}

}  // namespace
}  // namespace tessera::harness
