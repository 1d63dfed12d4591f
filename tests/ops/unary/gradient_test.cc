// Gradients where finite differences cannot judge: at kinks, poles and the ends of the range.

#include <cstdint>
#include <limits>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/ops/abs.h"
#include "tessera/ops/acos.h"
#include "tessera/ops/asin.h"
#include "tessera/ops/atan.h"
#include "tessera/ops/bitwise_not.h"
#include "tessera/ops/ceil.h"
#include "tessera/ops/cos.h"
#include "tessera/ops/erf.h"
#include "tessera/ops/erfc.h"
#include "tessera/ops/expm1.h"
#include "tessera/ops/floor.h"
#include "tessera/ops/nan_to_num.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/ones_like.h"
#include "tessera/ops/reciprocal.h"
#include "tessera/ops/round.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/sign.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/square.h"
#include "tessera/ops/tan.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/trunc.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using Operator = Tensor (*)(const Tensor&);

Tensor gradient(const Tensor& y, const Tensor& x, const Tensor& incoming) {
  return autograd::grad(y, x, {.grad_outputs = {incoming}, .create_graph = true})[0];
}

Tensor derivative(Operator f, const Tensor& x, int order = 1) {
  Tensor y = f(x.requires_grad_());
  for (int i = 0; i < order; ++i) y = gradient(y, x, ones_like(y));
  return y;
}

TEST(UnaryGradient, IsZeroAtKinksAndJumps) {
  EXPECT_TRUE(has_elements(derivative(abs, tensor({-2.F, -0.F, 0.F, 3.F})), {-1, 0, 0, 1}));
  EXPECT_TRUE(has_elements(derivative(sign, tensor({-2.F, 0.F})), {0, 0}));
  EXPECT_TRUE(has_elements(derivative(floor, tensor({1.F, 1.5F})), {0, 0}));
  const Operator to_whole = [](const Tensor& x) { return round(x); };
  const Operator to_tenths = [](const Tensor& x) { return round(x, {.decimals = 1}); };
  for (const Operator f : std::initializer_list<Operator>{ceil, trunc, to_whole, to_tenths}) {
    EXPECT_TRUE(has_elements(derivative(f, tensor({0.25F, 1.F, 1.5F})), {0, 0, 0}));
  }
}

TEST(UnaryGradient, IsInfiniteAtPoles) {
  EXPECT_TRUE(has_elements(derivative(sqrt, tensor({0.F})), {kInf}));
  EXPECT_TRUE(has_elements(derivative(rsqrt, tensor({0.F})), {-kInf}));
  EXPECT_TRUE(has_elements(derivative(reciprocal, tensor({-0.F, 0.F})), {-kInf, -kInf}));
  EXPECT_TRUE(has_elements(derivative(asin, tensor({-1.F, 1.F, 2.F})), {kInf, kInf, kNaN}));
  EXPECT_TRUE(has_elements(derivative(acos, tensor({-1.F, 1.F})), {-kInf, -kInf}));
}

TEST(UnaryGradient, VanishesAtInfinity) {
  for (const Operator f : std::initializer_list<Operator>{atan, erf, erfc, tanh, reciprocal}) {
    for (int order = 1; order <= 3; ++order) {
      const Tensor x = literal({-kInf, -3e38, 3e38, kInf}).make();
      EXPECT_TRUE(has_elements(derivative(f, x, order), {0, 0, 0, 0})) << "order " << order;
    }
  }
}

TEST(UnaryGradient, DoesNotOverflowOnTheWayToAFiniteValue) {
  const auto scaled = [](Operator f, float at, float incoming) {
    const Tensor x = tensor(at).requires_grad_();
    return gradient(f(x), x, tensor(incoming)).item<float>();
  };
  EXPECT_EQ(scaled(square, 0x1p127F, 0.25F), 0x1p126F);
  EXPECT_EQ(scaled(reciprocal, 0x1p-80F, 0x1p-60F), -0x1p100F);
  EXPECT_EQ(scaled(rsqrt, 0x1p-100F, 0x1p-60F), -0x1p89F);
  EXPECT_EQ(scaled(atan, 0x1p80F, 0x1p100F), 0x1p-60F);

  const Tensor x = literal({1.5703125}).make(DType::kFloat16).requires_grad_();
  const Tensor incoming = literal({0x1p-10}).make(DType::kFloat16);
  EXPECT_NEAR(gradient(tan(x), x, incoming).item<float>(), 4171.8, 8);
}

TEST(UnaryGradient, DoesNotCancel) {
  EXPECT_TRUE(has_elements(derivative(expm1, tensor({-30.F})), {9.357622968840175e-14}, {}));
  EXPECT_TRUE(has_elements(derivative(asin, tensor({1 - 0x1p-13F})), {64.00195321442}, {}));
}

TEST(NanToNum, PassesNoGradientToWhatItReplaces) {
  const Tensor x = literal({kNaN, kInf, -kInf, 2.0}).make().requires_grad_();
  const Tensor incoming = literal({kInf, kNaN, 1.0, 3.0}).make();
  EXPECT_TRUE(has_elements(gradient(nan_to_num(x), x, incoming), {0, 0, 0, 3}));
}

// The records reach the second derivative. These operators have fused backward operators, whose
// formulas' formulas are used only from the third.
TEST(UnaryGradient, HigherOrdersMatchFiniteDifferences) {
  for (const Operator f :
       std::initializer_list<Operator>{square, reciprocal, rsqrt, tanh, erf, asin, atan}) {
    const auto second = [&](TensorList x) {
      const Tensor y = cos(f(x[0]));
      const Tensor slope = gradient(y, x[0], ones_like(y));
      return gradient(slope, x[0], ones_like(y));
    };
    const Tensor x =
        uniform({5}, 0.5, f == Operator{asin} ? 0.8 : 2).make(DType::kFloat64).requires_grad_();
    EXPECT_TRUE(autograd::gradcheck(second, x));
    EXPECT_TRUE(autograd::gradgradcheck(second, x));
  }
}

TEST(Neg, IsTheMinusSignAndFlipsZeros) {
  EXPECT_TRUE(is_identical(-tensor({1.F, 0.F, -0.F}), tensor({-1.F, -0.F, 0.F})));
}

TEST(BitwiseNot, IsTheTilde) {
  EXPECT_TRUE(has_elements(~tensor({0, 5, -1}), {-1, -6, 0}));
  EXPECT_TRUE(is_identical(~tensor({true, false}), tensor({false, true})));
}

TEST(Round, TakesAnyNumberOfDecimalsAndKeepsTheSignOfZero) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Tensor x = tensor({-0.25F, 3.F});
  EXPECT_TRUE(is_identical(round(x), tensor({-0.F, 3.F})));
  EXPECT_TRUE(is_identical(round(x, {.decimals = Limits::min()}), tensor({-0.F, 0.F})));
  EXPECT_TRUE(is_identical(round(x, {.decimals = Limits::max()}), x));
}

}  // namespace
}  // namespace tessera::harness
