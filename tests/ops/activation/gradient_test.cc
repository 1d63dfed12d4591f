// Gradients where finite differences cannot judge: at kinks and the ends of the range.

#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/ops/elu.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/glu.h"
#include "tessera/ops/hardswish.h"
#include "tessera/ops/hardtanh.h"
#include "tessera/ops/leaky_relu.h"
#include "tessera/ops/logsigmoid.h"
#include "tessera/ops/ones_like.h"
#include "tessera/ops/prelu.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/silu.h"
#include "tessera/ops/softplus.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

// Of an elementwise `y`, with respect to `x`.
Tensor derivative(Tensor y, const Tensor& x, int order = 1) {
  for (int i = 0; i < order; ++i) {
    y = autograd::grad(y, x, {.grad_outputs = {ones_like(y)}, .create_graph = true})[0];
  }
  return y;
}

TEST(Relu, PassesNoGradientAtZeroAndAllOfItAtNaN) {
  const Tensor x = literal({-kInf, -0.0, 0.0, 1e-40, kInf, kNaN}).make().requires_grad_();
  EXPECT_TRUE(has_elements(derivative(relu(x), x), {0, 0, 0, 1, 1, 1}));
}

TEST(Relu, BlocksEvenAnInfiniteGradient) {
  const Tensor x = tensor({-1.F, -1.F, 1.F}).requires_grad_();
  relu(x).backward(literal({kInf, kNaN, kInf}).make());
  EXPECT_TRUE(has_elements(x.grad(), {0.0, 0.0, kInf}));
}

TEST(Sigmoid, IsFlatAtInfinity) {
  const Tensor x = literal({-kInf, -3e38, 3e38, kInf}).make().requires_grad_();
  for (int order = 1; order <= 3; ++order) {
    EXPECT_TRUE(has_elements(derivative(sigmoid(x), x, order), {0, 0, 0, 0}));
  }
}

TEST(ActivationGradient, IsPyTorchsAtKinks) {
  const Tensor x = tensor({-3.F, -1.F, -0.F, 0.F, 1.F, 3.F}).requires_grad_();
  EXPECT_TRUE(has_elements(derivative(leaky_relu(x, 2), x), {2, 2, 2, 2, 1, 1}));
  EXPECT_TRUE(has_elements(derivative(prelu(x, tensor(2.F)), x), {2, 2, 2, 2, 1, 1}));
  EXPECT_TRUE(has_elements(derivative(hardtanh(x), x), {0, 0, 1, 1, 0, 0}));

  const Tensor ends = tensor({-3.F, 0.F, 3.F}).requires_grad_();
  EXPECT_TRUE(has_elements(derivative(hardswish(ends), ends), {0.0, 0.5, 1.0}));
  const Tensor zero = tensor(0.F).requires_grad_();
  EXPECT_EQ(derivative(elu(zero, 2), zero).item<float>(), 2);
  EXPECT_EQ(derivative(softplus(zero, 1, 0), zero).item<float>(), 0.5);
}

TEST(ActivationGradient, ReachesItsLimitsWithoutOverflow) {
  for_each_instruction_set([] {
    for (const DType dtype : kFloating.to_vector()) {
      SCOPED_TRACE(to_string(dtype));
      const Tensor x = literal({kInf, 3e38, -3e38, -kInf}).make(dtype).requires_grad_();
      for (const Tensor& y :
           {silu(x), hardswish(x), elu(x), softplus(x), softplus(x, 2, kInf), leaky_relu(x, 0)}) {
        EXPECT_TRUE(has_elements(derivative(y, x), {1, 1, 0, 0}));
        EXPECT_TRUE(has_elements(derivative(y, x, 2), {0, 0, 0, 0}));
      }
      EXPECT_TRUE(has_elements(derivative(logsigmoid(x), x), {0, 0, 1, 1}));
      EXPECT_TRUE(has_elements(derivative(logsigmoid(x), x, 2), {0, 0, 0, 0}));
    }
  });
}

TEST(ActivationGradient, IsNaNAtNaNUnlessItIsAMask) {
  const Tensor x = literal({kNaN}).make().requires_grad_();
  for (const Tensor& y : {elu(x), hardswish(x), silu(x), softplus(x), logsigmoid(x)}) {
    EXPECT_TRUE(has_elements(derivative(y, x), {kNaN}));
  }
  EXPECT_TRUE(has_elements(derivative(hardtanh(x), x), {0}));
}

// The records reach the second derivative, and the formulas' formulas are used only from the third.
TEST(ActivationGradient, HigherOrdersMatchFiniteDifferences) {
  const auto second = [](TensorList inputs) {
    const Tensor& x = inputs[0];
    std::vector<Tensor> derivatives;
    for (const Tensor& y : {elu(x, 0.7), silu(x), softplus(x, 1.5), logsigmoid(x), hardswish(x),
                            glu(x), prelu(x, inputs[1])}) {
      derivatives.push_back(derivative(sigmoid(y), x, 2));
    }
    return derivatives;
  };
  const Tensor x = uniform({2, 4}).make(DType::kFloat64).requires_grad_();
  const Tensor weight = uniform({4}, -1, 1).make(DType::kFloat64, 1).requires_grad_();
  EXPECT_TRUE(autograd::gradcheck(second, {x, weight}));
  EXPECT_TRUE(autograd::gradgradcheck(second, {x, weight}));
}

TEST(Prelu, GivesItsWeightNothingFromPositiveOrUnusedElements) {
  const Tensor weight = tensor({0.5F}).requires_grad_();
  prelu(literal({kInf, 1.0, -kInf, -2.0}).make(), weight)
      .backward(literal({1.0, kInf, 0.0, 3.0}).make());
  EXPECT_TRUE(has_elements(weight.grad(), {-6}));
}

TEST(Glu, DoesNotOverflowOnTheWayToAFiniteGradient) {
  const Tensor x = tensor({0x1p127F, 0.F}).requires_grad_();
  glu(x).backward(tensor({4.F}));
  EXPECT_TRUE(has_elements(x.grad(), {2.0, 0x1p127}));
}

class Gelu : public testing::TestWithParam<GeluMode> {};

TEST_P(Gelu, ReachesItsLimitsWithoutOverflow) {
  for_each_instruction_set([] {
    for (const DType dtype : kFloating.to_vector()) {
      SCOPED_TRACE(to_string(dtype));
      const Tensor x = literal({kInf, -kInf, 3e38, -3e38, 6e4, kNaN}).make(dtype).requires_grad_();
      const Tensor y = gelu(x, {.approximate = GetParam()});
      EXPECT_TRUE(has_elements(y, {kInf, 0.0, 3e38, 0.0, 6e4, kNaN}));
      EXPECT_TRUE(has_elements(derivative(y, x), {1.0, 0.0, 1.0, 0.0, 1.0, kNaN}));
      EXPECT_TRUE(has_elements(derivative(y, x, 2), {0.0, 0.0, 0.0, 0.0, 0.0, kNaN}));
    }
  });
}

TEST_P(Gelu, HasSlopeOneHalfAtZero) {
  const Tensor x = tensor({-0.F, 0.F}).requires_grad_();
  EXPECT_TRUE(has_elements(derivative(gelu(x, {.approximate = GetParam()}), x), {0.5, 0.5}));
}

TEST_P(Gelu, HigherOrdersMatchFiniteDifferences) {
  const auto second = [](TensorList x) {
    return derivative(gelu(x[0], {.approximate = GetParam()}), x[0], 2);
  };
  const Tensor x = uniform({9}).make(DType::kFloat64).requires_grad_();
  EXPECT_TRUE(autograd::gradcheck(second, x));
  EXPECT_TRUE(autograd::gradgradcheck(second, x));
}

INSTANTIATE_TEST_SUITE_P(Modes, Gelu, testing::Values(GeluMode::kNone, GeluMode::kTanh));

}  // namespace
}  // namespace tessera::harness
