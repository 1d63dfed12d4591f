#include <cmath>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/core/memory.h"
#include "tessera/ops/internal/squared_error_backward.h"
#include "tessera/ops/loss/pointwise_sum.h"
#include "tessera/ops/mse_loss.h"
#include "tessera/ops/soft_margin_loss.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor leaf(const internal::Literal& elements) {
  return tensor(elements, {.dtype = DType::kFloat32, .requires_grad = true});
}

TEST(MseLoss, WarnsOnlyWhenShapesDiffer) {
  const Tensor column = uniform({3, 1}).make();
  EXPECT_TRUE(warnings_of([&] { mse_loss(column, column); }).empty());
  const auto warnings = warnings_of([&] { mse_loss(column, uniform({3}).make()); });
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("mse_loss: target has shape [3] but input has shape [3, 1]"))
      << warnings[0];
}

TEST(MseLoss, ATermWithWeightZeroAddsZero) {
  const Tensor x = leaf({3, kInf, kNaN, 3e38});
  const Tensor loss =
      mse_loss(x, tensor({1.f, 0.f, 0.f, 0.f}), {.weight = tensor({2.f, 0.f, 0.f, 0.f})});
  EXPECT_TRUE(has_elements(loss, 4));
  EXPECT_TRUE(has_elements(autograd::grad(loss, x)[0], {4, 0, 0, 0}));
}

TEST(MseLoss, AMeanThatFitsDoesNotOverflow) {
  EXPECT_TRUE(has_elements(mse_loss(tensor({0x1p64, 0, 0, 0}), tensor({0, 0, 0, 0})), 0x1p126));
  const Tensor far = tensor({200, 200, 200}, {.dtype = DType::kFloat16});
  EXPECT_TRUE(has_elements(mse_loss(far, tensor({0, 0, 0})), 40000));
  EXPECT_TRUE(has_elements(mse_loss(far, tensor({0, 0, 0}), {.weight = far}), 40000));
}

TEST(SoftMarginLoss, LargeMarginsDoNotOverflow) {
  for_each_instruction_set([] {
    const Tensor x = leaf({-100, 200, -3e38, -kInf, kInf, 1, 1e30});
    const Tensor y = leaf({1, 1, 1, 1, 1, kInf, 1e30});
    const Tensor terms = soft_margin_loss(x, y, {.reduction = Reduction::kNone});
    EXPECT_TRUE(has_elements(terms, {100, 0, 3e38, kInf, 0, 0, 0}));
    const auto slopes = autograd::grad(sum(terms), {x, y}, {.create_graph = true});
    EXPECT_TRUE(has_elements(slopes[0], {-1, 0, -1, -1, 0, 0, 0}));
    EXPECT_TRUE(has_elements(slopes[1], {100, 0, 3e38, kInf, 0, 0, 0}));
    const auto second = autograd::grad(sum(slopes[0]), {x, y});
    EXPECT_TRUE(has_elements(second[0], {0, 0, 0, 0, 0, 0, 0}, {.absolute = 1}));
    EXPECT_TRUE(has_elements(second[1], {-1, 0, -1, -1, 0, 0, 0}));
    EXPECT_TRUE(has_elements(soft_margin_loss(tensor({-3e38, -3e38}), tensor(1)), 3e38));
  });
}

TEST(SoftMarginLoss, ZeroTimesInfinityIsZero) {
  const Tensor x = leaf({kInf, -kInf});
  const Tensor loss = soft_margin_loss(x, tensor({0.f, 0.f}));
  EXPECT_TRUE(has_elements(loss, std::log(2.0), {.relative = 2}));
  EXPECT_TRUE(has_elements(autograd::grad(loss, x)[0], {0, 0}));
}

// The margins are densest near zero, and reach to where the terms stop being normal numbers.
TEST(SoftMarginLoss, TermsKeepTheirDigitsAtEveryMargin) {
  constexpr std::int64_t kSteps = 20000;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Real limit = dtype == DType::kFloat32 ? 87 : 708;
    const Tensor x = computed({2 * kSteps + 1}, [&](IntList at) {
                       return limit * std::pow(static_cast<Real>(at[0] - kSteps) / kSteps, 3);
                     }).make(dtype);
    const Array exact = map(Array(x), dtype, [](Real z) { return std::log1p(std::exp(-z)); });
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(soft_margin_loss(x, tensor(1), {.reduction = Reduction::kNone}), exact,
                           {.relative = 3}));
    });
  }
}

TEST(Losses, TheirGradientsHaveSecondDerivatives) {
  const auto variable = [](std::uint64_t seed) {
    return uniform({5}, 0.2, 2).make(DType::kFloat64, seed).requires_grad_();
  };
  for (const std::size_t by : {0, 1}) {
    const auto soft_margin_slope = [&](TensorList t) {
      const Tensor terms = soft_margin_loss(t[0], t[1], {.reduction = Reduction::kNone});
      return autograd::grad(terms, t[by], {.grad_outputs = {t[2]}, .create_graph = true});
    };
    const auto mse_slope = [&](TensorList t) {
      return autograd::grad(mse_loss(t[0], t[1], {.weight = t[2]}), t[by], {.create_graph = true});
    };
    EXPECT_TRUE(
        autograd::gradgradcheck(soft_margin_slope, {variable(1), variable(2), variable(3)}));
    EXPECT_TRUE(autograd::gradgradcheck(mse_slope, {variable(1), variable(2), variable(3)}));
  }
}

TEST(Losses, AllocateNothingLargeButTheGradient) {
  const Tensor x = uniform({400, 500}).make().requires_grad_();
  const Tensor y = with_layout(uniform({400, 500}).make(DType::kFloat16), Layout::kTransposed);
  const std::int64_t bytes = x.numel() * x.element_size();
  const auto expect_lean = [&](const auto& loss_of) {
    const std::int64_t before = memory_stats().allocated_bytes;
    reset_peak_memory_stats();
    const Tensor loss = loss_of();
    EXPECT_LT(memory_stats().peak_allocated_bytes - before, bytes / 10);
    autograd::grad(loss, x);
    EXPECT_LT(memory_stats().peak_allocated_bytes - before, bytes * 3 / 2);
  };
  expect_lean([&] { return soft_margin_loss(x, y); });
  expect_lean([&] { return mse_loss(x, y); });
  expect_lean([&] { return mse_loss(x, y, {.weight = y}); });
}

TEST(PointwiseSum, PassesNumbersToTheFunctor) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor x = tensor({1, 2, 3}, {.dtype = dtype});
    const Tensor result = internal::pointwise_sum(internal::kSquaredErrorBackwardPointwise,
                                                  {x, x, tensor(1), Scalar(3)}, 4);
    EXPECT_TRUE(has_elements(result, 2 * 3 * (0 + 2 + 6) / 4));
  }
}

}  // namespace
}  // namespace tessera::harness
