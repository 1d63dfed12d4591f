// What the records do not reach on a GPU: every way to cut lines, edge cases and bad labels.

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/internal/safe_softmax.h"
#include "tessera/ops/log_softmax.h"
#include "tessera/ops/nll_loss.h"
#include "tessera/ops/softmax.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/draw.h"
#include "tessera/tests/ops/softmax/reference.h"

namespace tessera::harness {
namespace {

Tensor gpu(const Tensor& x) { return x.defined() ? internal::on_device(x, kCUDA) : x; }

// Along dimension 1: lanes of a warp, a warp, several warps and split lines, in packs, with edges
// or neither, and then the same for lines that lie side by side.
std::vector<Ints> shapes() {
  return {{70, 2},      {37, 24},  {9, 100},   {5, 512},     {3, 1104},    {3, 1025},
          {2, 8192},    {2, 8200}, {1, 17001}, {3, 7, 2},    {2, 40, 3},   {2, 70, 33},
          {2, 16392},   {9, 131},  {3, 16387}, {1, 300, 20}, {1, 1000, 9}, {1, 1100, 17},
          {2, 5000, 2}, {9, 261},  {50, 3, 7}, {33, 4},      {21, 10},     {7, 61}};
}

constexpr std::array kDTypes = {DType::kFloat32, DType::kBFloat16, DType::kFloat64, DType::kFloat32,
                                DType::kFloat16};

struct Outcome {
  Tensor result;
  Tensor gradient;
};

Outcome run(const Tensor& x, const Tensor& grad, absl::FunctionRef<Tensor(const Tensor&)> f) {
  const Tensor leaf = gpu(x).requires_grad_();
  const Tensor result = f(leaf);
  result.backward(gpu(grad));
  return {result.detach(), leaf.grad()};
}

void check_softmax(const Ints& shape, DType dtype) {
  SCOPED_TRACE(internal::concat(dtype, shape));
  const Tensor x = uniform(shape).make(dtype);
  const Tensor grad = uniform(shape, -1, 1).make(dtype, 1);
  const auto [y, dx] = run(x, grad, [](const Tensor& in) { return softmax(in, 1); });
  EXPECT_TRUE(is_close(y, plain_softmax(Array(x), 1), {.relative = 6}));
  EXPECT_TRUE(is_close(dx, plain_softmax_backward(Array(grad), Array(y), 1), {.absolute = 2}));
  const auto [z, dz] = run(x, grad, [](const Tensor& in) { return log_softmax(in, 1); });
  EXPECT_TRUE(is_close(z, plain_log_softmax(Array(x), 1), {.absolute = 2}));
  EXPECT_TRUE(is_close(dz, plain_log_softmax_backward(Array(grad), Array(z), 1), {.absolute = 4}));
}

TEST(CudaSoftmax, MatchesTheReferencesInEveryCut) {
  std::size_t turn = 0;
  for (const Ints& shape : shapes()) check_softmax(shape, kDTypes[turn++ % kDTypes.size()]);
  for (const DType dtype : kDTypes) {
    check_softmax({1, 16400}, dtype);
    check_softmax({9, 259}, dtype);
    for (const std::int64_t length : {1, 4, 5, 16, 17, 32, 36, 64, 65, 127})
      check_softmax({11, length}, dtype);
  }
}

void check_losses(Draw& draw, const Ints& shape, bool soft, double smoothing) {
  const DType dtype = kDTypes[draw.below(kDTypes.size())];
  const auto reduction = static_cast<Reduction>(draw.below(3));
  SCOPED_TRACE(internal::concat(dtype, shape, " soft ", soft, " smoothing ", smoothing));
  const Tensor x = with_layout(uniform(shape).make(dtype),
                               draw.one_of({Layout::kContiguous, Layout::kContiguous,
                                            Layout::kChannelsLast, Layout::kReversed}));
  Ints samples = shape;
  samples.erase(samples.begin() + 1);
  const Input probabilities = uniform(shape, 0, 2.0 / static_cast<double>(shape[1]));
  const Tensor target = draw.tensor(soft ? probabilities : indices(samples, shape[1]), dtype);
  const Tensor weight = draw.below(2) == 0 ? uniform({shape[1]}, 0.25, 2).make(dtype) : Tensor();
  const std::int64_t ignored = soft ? -100 : 1;
  const Tensor grad = uniform(reduction == Reduction::kNone ? samples : Ints{}).make(dtype);

  PlainLoss plain = {Array(target), std::nullopt, ignored, reduction, smoothing};
  if (weight.defined()) plain.weight = Array(weight);
  const Array logs = plain_log_softmax(Array(x), 1);
  const auto [loss, dx] = run(x, grad, [&](const Tensor& in) {
    return cross_entropy(in, gpu(target),
                         {.weight = gpu(weight),
                          .ignore_index = ignored,
                          .reduction = reduction,
                          .label_smoothing = smoothing});
  });
  EXPECT_TRUE(is_close(loss, plain.of(logs), {.absolute = 4}));
  EXPECT_TRUE(is_close(dx, plain_log_softmax_backward(plain.gradient(Array(grad), logs), logs, 1),
                       {.absolute = 8}));
  if (soft || smoothing > 0) return;

  const auto [picked, scattered] = run(x, grad, [&](const Tensor& in) {
    return nll_loss(in, gpu(target),
                    {.weight = gpu(weight), .ignore_index = ignored, .reduction = reduction});
  });
  EXPECT_TRUE(is_close(picked, plain.of(Array(x)), {.absolute = 2}));
  EXPECT_TRUE(is_close(scattered, plain.gradient(Array(grad), Array(x))));
}

TEST(CudaClassLosses, MatchTheReferencesInEveryCut) {
  Draw draw(1);
  for (const Ints& shape : shapes()) {
    check_losses(draw, shape, /*soft=*/false, 0);
    check_losses(draw, shape, /*soft=*/false, 0.125);
    check_losses(draw, shape, /*soft=*/true, draw.one_of({0.0, 0.125}));
  }
}

// Blocks take several turns, and the labels are counted by each block or beforehand.
TEST(CudaClassLosses, MatchTheReferencesForManySamples) {
  for (const Ints& shape : {Ints{1500, 72}, {5000, 12}}) {
    const Tensor x = uniform(shape).make();
    const Tensor labels = indices({shape[0]}, shape[1]).make();
    const Tensor grad = tensor(static_cast<double>(shape[0]));
    const PlainLoss plain = {Array(labels), std::nullopt, 1, Reduction::kMean, 0};
    const Array logs = plain_log_softmax(Array(x), 1);
    const auto [loss, dx] = run(x, grad, [&](const Tensor& in) {
      return cross_entropy(in, gpu(labels), {.ignore_index = 1});
    });
    EXPECT_TRUE(is_close(loss, plain.of(logs), {.absolute = 4}));
    EXPECT_TRUE(is_close(dx, plain_log_softmax_backward(plain.gradient(Array(grad), logs), logs, 1),
                         {.absolute = 8}));
  }
}

TEST(CudaClassLosses, DifferentiateTheTargetOfSplitLines) {
  const Tensor x = uniform({2, 8200}).make();
  const Tensor p = uniform({2, 8200}, 0, 1).make();
  const Tensor dp = run(p, tensor(-1.0), [&](const Tensor& target) {
                      return cross_entropy(gpu(x), target, {.reduction = Reduction::kSum});
                    }).gradient;
  EXPECT_TRUE(is_close(dp, plain_log_softmax(Array(x), 1), {.absolute = 2}));
}

TEST(CudaClassLosses, KeepTheirAccuracyOverManyBlocks) {
  constexpr std::int64_t kSamples = 50000;
  const Tensor x = uniform({kSamples, 1}, -0.1, -0.1).make();
  const Tensor labels = gpu(indices({kSamples}, 1).make());
  EXPECT_TRUE(has_elements(nll_loss(gpu(x), labels, {.reduction = Reduction::kSum}), 5000, {}));
  const auto [mean, dx] = run(
      x, tensor(5e4), [&](const Tensor& in) { return nll_loss(in, labels, gpu(tensor({0.1}))); });
  EXPECT_TRUE(has_elements(mean, 0.1, {}));
  EXPECT_TRUE(is_close(dx, uniform({kSamples, 1}, -1, -1).make()));
}

// Whole lines and split ones, with `ends` at their two ends and -inf between.
TEST(CudaSoftmax, TreatsInfinitiesAsTheCpuDoes) {
  const Real ends[][2] = {{-kInf, -kInf}, {-kInf, kNaN}, {kInf, 1},   {kInf, kInf},
                          {-kInf, 2},     {3e38, -3e38}, {3e38, 3e38}};
  for (const std::int64_t length : {3, 16400}) {
    const Tensor x = computed({std::ssize(ends), length}, [&](IntList at) -> Real {
                       return at[1] % (length - 1) == 0 ? ends[at[0]][at[1] / (length - 1)] : -kInf;
                     }).make();
    EXPECT_TRUE(is_close(softmax(gpu(x), 1), softmax(x, 1), kExact));
    EXPECT_TRUE(is_close(internal::safe_softmax(gpu(x), 1), internal::safe_softmax(x, 1), kExact));
    EXPECT_TRUE(is_close(log_softmax(gpu(x), 1), log_softmax(x, 1)));
    const Tensor labels = indices({std::ssize(ends)}, 1).make();
    const CrossEntropyOptions each = {.reduction = Reduction::kNone};
    EXPECT_TRUE(is_close(cross_entropy(gpu(x), gpu(labels), each), cross_entropy(x, labels, each)));
  }
}

TEST(CudaSoftmax, HasGradientsThatNeitherOverflowNorUseAWeightOfZero) {
  const auto of = [](const Tensor& x, const Tensor& grad) {
    return run(x, grad, [](const Tensor& in) { return softmax(in, 0); }).gradient;
  };
  EXPECT_TRUE(has_elements(of(tensor({0.0, 0.0, 0.0, 0.0}), tensor({3e38, -3e38, -3e38, -3e38})),
                           {1.125e38, -3.75e37, -3.75e37, -3.75e37}, {.relative = 4}));
  EXPECT_TRUE(has_elements(of(tensor({0.0, -kInf, 0.0}), tensor({1, kInf, 3})), {-0.5, 0, 0.5}));
}

TEST(CudaClassLosses, AddZeroForAWeightOrAShareOfZero) {
  const Tensor one = tensor(1.0);
  const Outcome certain = run(tensor({{0.0, -kInf}}), one, [](const Tensor& in) {
    return cross_entropy(in, gpu(tensor({{1.0, 0.0}})));
  });
  EXPECT_TRUE(has_elements(certain.result, 0));
  EXPECT_TRUE(has_elements(certain.gradient, {{0, 0}}));

  const Tensor x = tensor({{1.0, 1.0}, {kNaN, -kInf}, {-kInf, -kInf}});
  const Tensor weight = gpu(tensor({1.0, 0.0}));
  const Tensor labels = gpu(tensor({0, 1, -100}));
  const Outcome entropy =
      run(x, one, [&](const Tensor& in) { return cross_entropy(in, labels, weight); });
  EXPECT_TRUE(has_elements(entropy.result, std::log(2.0), {}));
  EXPECT_TRUE(has_elements(entropy.gradient, {{-0.5, 0.5}, {0, 0}, {0, 0}}));
  const Outcome picked =
      run(x, one, [&](const Tensor& in) { return nll_loss(in, labels, weight); });
  EXPECT_TRUE(has_elements(picked.result, -1));
  EXPECT_TRUE(has_elements(picked.gradient, {{-1, 0}, {0, 0}, {0, 0}}));

  const Outcome ignored = run(tensor({{1.0, 2.0}}), one, [](const Tensor& in) {
    return cross_entropy(in, gpu(tensor({-100})), {.label_smoothing = 0.1});
  });
  EXPECT_TRUE(has_elements(ignored.gradient, {{0, 0}}));
}

TEST(CudaClassLosses, OverflowOnlyIfTheirResultDoes) {
  EXPECT_TRUE(has_elements(nll_loss(gpu(tensor({{-3e38}, {-3e38}})), gpu(tensor({0, 0}))), 3e38));
  const Tensor x = gpu(tensor({{3e38, -3e38}, {0.0, 0.0}}));
  EXPECT_TRUE(has_elements(cross_entropy(x, gpu(tensor({1, 0}))), 3e38, {}));
  EXPECT_TRUE(has_elements(cross_entropy(x, gpu(tensor({{0.5, 0.5}, {1.0, 0.0}}))), 1.5e38, {}));
}

TEST(CudaClassLosses, ReportABadLabelAndGoOn) {
  const Tensor labels = gpu(tensor({0, 1 << 30}));
  for (const std::int64_t classes : {3, 16400}) {
    const Tensor x = gpu(uniform({2, classes}, 0, 0).make());
    const std::string message = internal::concat(": target must be in [0, ", classes,
                                                 ") or equal ignore_index, -100, got 1073741824");
    EXPECT_TRUE(throws([&] { cross_entropy(x, labels).item(); }, "cross_entropy" + message));
    EXPECT_TRUE(throws([&] { nll_loss(x, labels).item(); }, "nll_loss" + message));
    EXPECT_TRUE(has_elements(cross_entropy(x, gpu(tensor({0, 1}))), std::log(classes), {}));
  }
}

}  // namespace
}  // namespace tessera::harness
