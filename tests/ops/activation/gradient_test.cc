// Gradients where finite differences cannot judge: at kinks and the ends of the range.

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/ones_like.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/sigmoid.h"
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
