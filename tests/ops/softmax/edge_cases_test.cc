// Infinities, weights of zero, and sums that are long or nearly overflow.

#include <cmath>

#include "gtest/gtest.h"

#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/internal/safe_softmax.h"
#include "tessera/ops/log_softmax.h"
#include "tessera/ops/nll_loss.h"
#include "tessera/ops/softmax.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Softmax, GivesASingleInfinityAllTheWeight) {
  for_each_instruction_set([] {
    const Tensor x = tensor({1.0, kInf, -kInf});
    EXPECT_TRUE(has_elements(softmax(x, 0), {0, 1, 0}));
    EXPECT_TRUE(has_elements(log_softmax(x, 0), {-kInf, 0, -kInf}));
    EXPECT_TRUE(has_elements(cross_entropy(x, tensor(1)), 0));
    EXPECT_TRUE(has_elements(cross_entropy(x, tensor(0)), kInf));
  });
}

TEST(Softmax, DoesNotOverflowOnTheWay) {
  EXPECT_TRUE(has_elements(softmax(tensor({3e38, -3e38, 3e38}), 0), {0.5, 0, 0.5}));
  const Tensor x = tensor({0.0, 0.0, 0.0, 0.0}).requires_grad_();
  softmax(x, 0).backward(tensor({3e38, -3e38, -3e38, -3e38}));
  EXPECT_TRUE(has_elements(x.grad(), {1.125e38, -3.75e37, -3.75e37, -3.75e37}, {.relative = 4}));
}

TEST(Softmax, IgnoresTheGradientOfAnElementWithoutWeight) {
  const Tensor x = tensor({0.0, -kInf, 0.0}).requires_grad_();
  softmax(x, 0).backward(tensor({1.0, kInf, 3.0}));
  EXPECT_TRUE(has_elements(x.grad(), {-0.5, 0, 0.5}));
}

TEST(SafeSoftmax, GivesZerosForAMaskedLineAndKeepsNaN) {
  for_each_instruction_set([] {
    const Tensor x = tensor({{-kInf, -kInf}, {-kInf, kNaN}, {kNaN, -kInf}, {-kInf, 2.0}});
    const Tensor y = internal::safe_softmax(x.requires_grad_(), 1);
    EXPECT_TRUE(has_elements(y, {{0, 0}, {kNaN, kNaN}, {kNaN, kNaN}, {0, 1}}));
    y.backward(uniform({4, 2}).make());
    EXPECT_TRUE(has_elements(x.grad(), {{0, 0}, {kNaN, kNaN}, {kNaN, kNaN}, {0, 0}}));
  });
}

TEST(Softmax, KeepsItsAccuracyOnLongLines) {
  constexpr std::int64_t kLength = 1 << 16;
  const Real top = 1 / (1 + (kLength - 1) * std::exp(Real{-2}));
  for (const std::int64_t lines : {1, 16}) {
    const Tensor x =
        computed({kLength, lines}, [](IntList at) { return at[0] == 0 ? 2 : 0; }).make();
    EXPECT_NEAR(softmax(x, 0).data<float>()[0] / top, 1, 4e-7);
  }
}

TEST(CrossEntropy, AClassWithoutAShareAddsZero) {
  for (const bool create_graph : {false, true}) {
    const Tensor x = tensor({{0.0, -kInf}}).requires_grad_();
    const Tensor loss = cross_entropy(x, tensor({{1.0, 0.0}}));
    EXPECT_TRUE(has_elements(loss, 0));
    loss.backward({.create_graph = create_graph});
    EXPECT_TRUE(has_elements(x.grad(), {{0, 0}}));
    const Tensor weight = tensor({1.0, 0.0});
    EXPECT_TRUE(has_elements(cross_entropy(x, tensor({{0.5, 0.5}}), weight), 0));
    EXPECT_TRUE(
        has_elements(cross_entropy(x, tensor({0}), {.weight = weight, .label_smoothing = 0.5}), 0));
  }
}

TEST(ClassLosses, ASampleWithoutWeightAddsZero) {
  const Tensor weight = tensor({1.0, 0.0});
  const Tensor labels = tensor({0, 1, -100});
  for (const bool create_graph : {false, true}) {
    const Tensor x = tensor({{1.0, 1.0}, {kNaN, -kInf}, {-kInf, -kInf}}).requires_grad_();
    const Tensor entropy = cross_entropy(x, labels, weight);
    EXPECT_TRUE(has_elements(entropy, std::log(2.0), {}));
    entropy.backward({.create_graph = create_graph});
    EXPECT_TRUE(has_elements(x.grad(), {{-0.5, 0.5}, {0, 0}, {0, 0}}));

    x.clear_grad();
    const Tensor likelihood = nll_loss(x, labels, weight);
    EXPECT_TRUE(has_elements(likelihood, -1));
    likelihood.backward({.create_graph = create_graph});
    EXPECT_TRUE(has_elements(x.grad(), {{-1, 0}, {0, 0}, {0, 0}}));
  }
}

TEST(ClassLosses, HaveGradientsOfZeroIfEverySampleIsIgnored) {
  for (const bool create_graph : {false, true}) {
    const Tensor x = tensor({{1.0, 2.0}}).requires_grad_();
    cross_entropy(x, tensor({-100}), {.label_smoothing = 0.1})
        .backward({.create_graph = create_graph});
    nll_loss(x, tensor({-100})).backward({.create_graph = create_graph});
    EXPECT_TRUE(has_elements(x.grad(), {{0, 0}}));
  }
}

TEST(ClassLosses, OverflowOnlyIfTheirResultDoes) {
  EXPECT_TRUE(has_elements(nll_loss(tensor({{-3e38}, {-3e38}}), tensor({0, 0})), 3e38));
  const Tensor x = tensor({{3e38, -3e38}, {0.0, 0.0}});
  EXPECT_TRUE(has_elements(cross_entropy(x, tensor({1, 0})), 3e38, {}));
  EXPECT_TRUE(has_elements(cross_entropy(x, tensor({{0.5, 0.5}, {1.0, 0.0}})), 1.5e38, {}));
}

TEST(ClassLosses, KeepTheirAccuracyOverManySamples) {
  constexpr std::int64_t kSamples = 1000000;
  const Tensor x = uniform({kSamples, 1}, -0.1, -0.1).make();
  const Tensor labels = indices({kSamples}, 1).make();
  EXPECT_TRUE(has_elements(nll_loss(x, labels, {.reduction = Reduction::kSum}), 100000, {}));
  EXPECT_TRUE(has_elements(nll_loss(x, labels, tensor({0.1})), 0.1, {}));
}

}  // namespace
}  // namespace tessera::harness
