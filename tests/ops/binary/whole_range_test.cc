// Operands from the whole range of their dtype, where a plain formula overflows or underflows on
// the way. The references are those plain formulas in long double, whose range is wide enough.

#include <cmath>
#include <vector>

#include "tessera/autograd/grad.h"
#include "tessera/ops/addcdiv.h"
#include "tessera/ops/addcmul.h"
#include "tessera/ops/atan2.h"
#include "tessera/ops/fmod.h"
#include "tessera/ops/lerp.h"
#include "tessera/ops/remainder.h"
#include "tessera/ops/xlogy.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kCount = 4003;

// Random signs and digits, with exponents spread evenly over [low, high].
Tensor with_exponents(DType dtype, int low, int high, std::uint64_t seed) {
  const Array digits(uniform({kCount}, -1, 1).make(dtype, 2 * seed));
  const Array exponents(uniform({kCount}, low, high).make(DType::kInt32, (2 * seed) + 1));
  const auto join = [](Real fraction, Real exponent) {
    return std::ldexp(fraction + std::copysign(Real{1}, fraction), static_cast<int>(exponent));
  };
  return map(digits, exponents, dtype, join).to_tensor();
}

// From the least subnormal number to the largest.
Tensor anywhere(DType dtype, std::uint64_t seed) {
  return dtype == DType::kFloat32 ? with_exponents(dtype, -149, 127, seed)
                                  : with_exponents(dtype, -1074, 1023, seed);
}

void in_each_precision(absl::FunctionRef<void(DType)> action) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for_each_instruction_set([&] { action(dtype); });
  }
}

std::vector<Tensor> gradients(const Tensor& result, TensorList leaves, const Tensor& incoming) {
  return autograd::grad({result}, leaves, {.grad_outputs = {incoming}});
}

// Within a few roundings, also where the exact value is subnormal or beyond the range.
::testing::AssertionResult is_near(const Tensor& actual, const Array& exact) {
  const bool is_single = actual.dtype() == DType::kFloat32;
  const Real epsilon = is_single ? 0x1p-23 : 0x1p-52;
  const Real least = is_single ? 0x1p-149 : 0x1p-1074;
  const Array found(actual);
  for (std::int64_t i = 0; i < found.numel(); ++i) {
    if (found[i] == round_to(actual.dtype(), exact[i])) continue;
    if (std::abs(found[i] - exact[i]) <= (4 * epsilon * std::abs(exact[i])) + least) continue;
    return ::testing::AssertionFailure() << "at " << i << ": " << found[i] << ", not " << exact[i];
  }
  return ::testing::AssertionSuccess();
}

Array exactly(const Tensor& a, const Tensor& b, const Tensor& c,
              absl::FunctionRef<Real(Real, Real, Real)> f) {
  return map(Array(a), Array(b), Array(c), a.dtype(), f);
}

void expect_exact_fmod(const Tensor& x, const Tensor& y) {
  const auto exact = [](Real a, Real b) { return std::fmod(a, b); };
  EXPECT_TRUE(is_identical(fmod(x, y), map(Array(x), Array(y), x.dtype(), exact).to_tensor()));
}

TEST(Fmod, IsExactForEveryQuotient) {
  in_each_precision([](DType dtype) {
    expect_exact_fmod(anywhere(dtype, 1), anywhere(dtype, 2));
    // Whole vectors of quotients on either side of what one step can take.
    for (const int bits : {0, 10, 11, 12, 21, 22, 23, 24, 25, 26, 50, 51, 52, 53}) {
      expect_exact_fmod(with_exponents(dtype, bits, bits, 3), with_exponents(dtype, 0, 0, 4));
    }
  });
}

TEST(Fmod, IsExactWhereTheQuotientRoundsUpToAnInteger) {
  in_each_precision([](DType dtype) {
    const Tensor y = with_exponents(dtype, -3, 3, 1);
    const Array quotients(uniform({kCount}, 1, 4000).make(DType::kInt32));
    const auto multiply = [](Real a, Real b) { return a * b; };
    expect_exact_fmod(map(Array(y), quotients, dtype, multiply).to_tensor(), y);
  });
}

TEST(Remainder, KeepsTheSignOfAZeroAsFmodDoes) {
  EXPECT_TRUE(is_identical(remainder(tensor({-4.0, 4.0}), -2), tensor({-0.0, 0.0})));
}

TEST(Remainder, HasTheGradientOfTheQuotientThatItTook) {
  // The float nearest to 0.1 is a little more, but 1 divided by it rounds to 10.
  const Tensor x = tensor({1.0, -1.0, 0x1p100});
  const Tensor y = tensor({0.1, 0.1, 0x1p-100}).requires_grad_();
  const Tensor incoming = tensor({1.0, 1.0, 0x1p-100});
  EXPECT_TRUE(has_elements(gradients(fmod(x, y), {y}, incoming)[0], {-9, 9, -0x1p100}));
  EXPECT_TRUE(has_elements(gradients(remainder(x, y), {y}, incoming)[0], {-9, 10, -0x1p100}));
}

TEST(Atan2, HasGradientsOverTheWholeRange) {
  in_each_precision([](DType dtype) {
    const Tensor y = anywhere(dtype, 1).requires_grad_();
    const Tensor x = anywhere(dtype, 2).requires_grad_();
    const Tensor g = anywhere(dtype, 3);
    const std::vector<Tensor> found = gradients(atan2(y, x), {y, x}, g);
    EXPECT_TRUE(is_near(found[0], exactly(g, y, x, [](Real c, Real a, Real b) {
                          return c * b / ((a * a) + (b * b));
                        })));
    EXPECT_TRUE(is_near(found[1], exactly(g, y, x, [](Real c, Real a, Real b) {
                          return -c * a / ((a * a) + (b * b));
                        })));
  });
}

TEST(Atan2, IsFlatAtTheOriginAndAtInfinity) {
  const Tensor y = tensor({0.0, kInf, 1.0, kInf, kInf}).requires_grad_();
  const Tensor x = tensor({0.0, 1.0, -kInf, kInf, kNaN}).requires_grad_();
  for (const Tensor& found : gradients(atan2(y, x), {y, x}, tensor({1.0, 1.0, 1.0, 1.0, 1.0}))) {
    EXPECT_TRUE(has_elements(found, {0, 0, 0, 0, kNaN}));
  }
}

TEST(Xlogy, HasAGradientOverTheWholeRange) {
  in_each_precision([](DType dtype) {
    const Tensor x = anywhere(dtype, 1);
    const Tensor y = anywhere(dtype, 2).requires_grad_();
    const Tensor g = anywhere(dtype, 3);
    EXPECT_TRUE(is_near(gradients(xlogy(x, y), {y}, g)[0],
                        exactly(g, x, y, [](Real c, Real a, Real b) { return c * a / b; })));
  });
}

TEST(Xlogy, HasNoGradientWhereAZeroHidesAPole) {
  const Tensor x = tensor({0.0, 0.0, 0.0, 1.0}).requires_grad_();
  const Tensor y = tensor({0.0, -1.0, kNaN, 0.0}).requires_grad_();
  const std::vector<Tensor> found = gradients(xlogy(x, y), {x, y}, tensor({1.0, 1.0, 1.0, 1.0}));
  EXPECT_TRUE(has_elements(found[0], {0, 0, kNaN, -kInf}));
  EXPECT_TRUE(has_elements(found[1], {0, 0, kNaN, kInf}));
}

TEST(ScaledTerms, AndTheirGradientsHoldOverTheWholeRange) {
  in_each_precision([](DType dtype) {
    const Tensor zero = literal(0).make(dtype);
    const Tensor a = anywhere(dtype, 1).requires_grad_();
    const Tensor b = anywhere(dtype, 2).requires_grad_();
    const Tensor g = anywhere(dtype, 3);
    for (const double value : {0x1.8p-100, -1.0, 0x1.8p100}) {
      const auto product = [&](Real x, Real y, Real) { return value * x * y; };
      const auto quotient = [&](Real x, Real y, Real) { return value * x / y; };
      const auto slope = [&](Real x, Real y, Real c) { return -value * c * x / (y * y); };
      const Tensor multiplied = addcmul(zero, a, b, {.value = value});
      const Tensor divided = addcdiv(zero, a, b, {.value = value});
      EXPECT_TRUE(is_near(multiplied, exactly(a, b, g, product)));
      EXPECT_TRUE(is_near(divided, exactly(a, b, g, quotient)));
      EXPECT_TRUE(is_near(gradients(multiplied, {a}, g)[0], exactly(g, b, g, product)));
      const std::vector<Tensor> found = gradients(divided, {a, b}, g);
      EXPECT_TRUE(is_near(found[0], exactly(g, b, g, quotient)));
      EXPECT_TRUE(is_near(found[1], exactly(a, b, g, slope)));
    }
  });
}

TEST(ScaledTerms, MayLieBeyondTheRangeIfTheSumDoesNot) {
  for_each_instruction_set([] {
    const Tensor x = tensor({-0x1p127, -kInf, 0x1p-140});
    const Tensor a = tensor({0x1p127, 0x1p127, 0x1p127});
    EXPECT_TRUE(has_elements(addcmul(x, a, tensor({1.0, 8.0, 0.0}), {.value = 2}),
                             {0x1p127, -kInf, 0x1p-140}));
    EXPECT_TRUE(has_elements(addcdiv(x, a, tensor({1.0, 0.125, kInf}), {.value = 2}),
                             {0x1p127, -kInf, 0x1p-140}));
  });
}

TEST(ScaledTerms, HaveNoGradientForAValueOfZero) {
  const Tensor a = tensor({kInf, 1.0}).requires_grad_();
  const Tensor b = tensor({kNaN, 0.0}).requires_grad_();
  for (const Tensor& result :
       {addcmul(tensor(1.0), a, b, {.value = 0}), addcdiv(tensor(1.0), a, b, {.value = 0})}) {
    for (const Tensor& found : gradients(result, {a, b}, tensor({1.0, 1.0}))) {
      EXPECT_TRUE(has_elements(found, {0, 0}));
    }
  }
}

TEST(Lerp, SpansTheWholeRange) {
  for_each_instruction_set([] {
    const Tensor weight = tensor({0.0, 0.25, 0.5, 1.0}).requires_grad_();
    const Tensor result = lerp(tensor(0x1p127), tensor(-0x1p127), weight);
    EXPECT_TRUE(has_elements(result, {0x1p127, 0x1p126, 0, -0x1p127}));
    EXPECT_TRUE(has_elements(gradients(result, {weight}, tensor({0.0, 0.25, 0.5, 1.0}))[0],
                             {0, -0x1p126, -0x1p127, -kInf}));
  });
}

}  // namespace
}  // namespace tessera::harness
