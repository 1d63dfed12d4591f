// Random shapes, layouts, dtypes and options against the references.

#include <array>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/threads.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/log_softmax.h"
#include "tessera/ops/nll_loss.h"
#include "tessera/ops/softmax.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/draw.h"
#include "tessera/tests/ops/softmax/reference.h"

namespace tessera::harness {
namespace {

constexpr int kCases = 60;

// Shapes whose lines along dimension 1 are cut into segments, in each layout of a panel.
constexpr std::array<std::array<std::int64_t, 3>, 3> kCutShapes = {
    {{1, 70001, 1}, {1, 23003, 3}, {1, 2003, 35}}};

// Each is run in float32 and in a dtype that is converted.
constexpr int kCutCases = 2 * kCutShapes.size();

Tensor draw_input(Draw& draw, int seed) {
  if (seed < kCutCases) {
    return uniform(kCutShapes[seed / 2]).make(seed % 2 == 0 ? DType::kFloat32 : DType::kBFloat16);
  }
  const Ints shape = draw.shape(2 + draw.below(3), 30000);
  return draw.tensor(uniform(shape), draw.one_of({DType::kFloat32, DType::kFloat32, DType::kFloat64,
                                                  DType::kFloat16}));
}

struct Outcome {
  Tensor result;
  Tensor gradient;
};

// Also requires the same bits from one thread as from several.
Outcome run(const Tensor& x, const Tensor& grad, absl::FunctionRef<Tensor(const Tensor&)> f) {
  const auto once = [&]() -> Outcome {
    const Tensor leaf = x.detach().requires_grad_();
    const Tensor result = f(leaf);
    result.backward(grad);
    return {result.detach(), leaf.grad()};
  };
  Outcome outcome = once();
  const ThreadLimitGuard one_thread(1);
  const Outcome serial = once();
  EXPECT_TRUE(is_identical(serial.result, outcome.result));
  EXPECT_TRUE(is_identical(serial.gradient, outcome.gradient));
  return outcome;
}

TEST(SoftmaxProperties, MatchTheReferences) {
  for (int seed = 0; seed < kCases; ++seed) {
    Draw draw(seed);
    const Tensor x = draw_input(draw, seed);
    const Ints shape = x.sizes().to_vector();
    const DType dtype = x.dtype();
    const std::int64_t dim = seed < kCutCases ? 1 : draw.below(std::ssize(shape));
    SCOPED_TRACE(internal::concat("seed ", seed, ": ", dtype, shape, " along ", dim));
    const Tensor grad = draw.tensor(uniform(shape, -1, 1), dtype);
    const Array logs = plain_log_softmax(Array(x), dim);
    const Array probabilities = plain_softmax(Array(x), dim);
    for_each_instruction_set([&] {
      const auto [y, dx] = run(x, grad, [&](const Tensor& in) { return softmax(in, dim); });
      EXPECT_TRUE(is_close(y, probabilities, {.relative = 6}));
      EXPECT_TRUE(
          is_close(dx, plain_softmax_backward(Array(grad), Array(y), dim), {.absolute = 2}));
      const auto [z, dz] = run(x, grad, [&](const Tensor& in) { return log_softmax(in, dim); });
      EXPECT_TRUE(is_close(z, logs, {.absolute = 2}));
      EXPECT_TRUE(
          is_close(dz, plain_log_softmax_backward(Array(grad), Array(z), dim), {.absolute = 4}));
    });
  }
}

// The results are written around the cache, so they are compared with those of a part, which are
// not.
TEST(SoftmaxProperties, HoldForTensorsThatFillTheCache) {
  constexpr std::int64_t kPart = 11;  // blocks and chunks of lines straddle its copies
  constexpr std::int64_t kCopies = 300;
  constexpr std::int64_t kLength = 640;
  ASSERT_TRUE(internal::is_streamed(kCopies * kPart * kLength * 8, kCopies * kPart * kLength * 8));
  const auto repeated = [](const Tensor& part) {
    return contiguous(expand(part, {kCopies, kPart, kLength}));
  };
  int seed = 0;
  for_each_instruction_set([&] {
    for (const bool is_log : {false, true}) {
      const auto f = [&](const Tensor& x) { return is_log ? log_softmax(x, -1) : softmax(x, -1); };
      const Tensor x = uniform({kPart, kLength}).make(DType::kFloat64, ++seed);
      const Tensor grad = uniform({kPart, kLength}).make(DType::kFloat64, ++seed);
      const Outcome part = run(x, grad, f);
      const Outcome whole = run(repeated(x), repeated(grad), f);
      EXPECT_TRUE(is_identical(whole.result, repeated(part.result)));
      EXPECT_TRUE(is_identical(whole.gradient, repeated(part.gradient)));
    }
  });
}

TEST(ClassLossProperties, MatchTheReferences) {
  for (int seed = 0; seed < kCases; ++seed) {
    Draw draw(seed);
    const Tensor x = draw_input(draw, seed);
    const Ints shape = x.sizes().to_vector();
    const DType dtype = x.dtype();
    SCOPED_TRACE(internal::concat("seed ", seed, ": ", dtype, shape));
    Ints samples = shape;
    samples.erase(samples.begin() + 1);
    const bool soft = draw.below(3) == 0;
    const Input probabilities = uniform(shape, 0, 2.0 / static_cast<double>(shape[1]));
    const Tensor target = draw.tensor(soft ? probabilities : indices(samples, shape[1]), dtype);
    const Tensor weight =
        draw.below(2) == 0 ? draw.tensor(uniform({shape[1]}, 0.25, 2), dtype) : Tensor();
    const std::int64_t ignored = soft ? -100 : draw.below(shape[1] + 1);
    const auto reduction = static_cast<Reduction>(draw.below(3));
    const double smoothing = 0.125 * static_cast<double>(draw.below(2));
    const Tensor grad =
        draw.tensor(uniform(reduction == Reduction::kNone ? samples : Ints{}), dtype);

    PlainLoss plain = {Array(target), std::nullopt, ignored, reduction, smoothing};
    if (weight.defined()) plain.weight = Array(weight);
    const Array logs = plain_log_softmax(Array(x), 1);
    const Array gradient = plain_log_softmax_backward(plain.gradient(Array(grad), logs), logs, 1);
    for_each_instruction_set([&] {
      const auto [loss, dx] = run(x, grad, [&](const Tensor& in) {
        return cross_entropy(in, target,
                             {.weight = weight,
                              .ignore_index = ignored,
                              .reduction = reduction,
                              .label_smoothing = smoothing});
      });
      EXPECT_TRUE(is_close(loss, plain.of(logs), {.absolute = 4}));
      EXPECT_TRUE(is_close(dx, gradient, {.absolute = 8}));
    });
    if (soft) continue;

    plain.smoothing = 0;
    const auto [loss, dx] = run(x, grad, [&](const Tensor& in) {
      return nll_loss(in, target,
                      {.weight = weight, .ignore_index = ignored, .reduction = reduction});
    });
    EXPECT_TRUE(
        is_close(loss, plain.of(Array(x)), {.absolute = 16}));  // terms of both signs cancel
    EXPECT_TRUE(is_close(dx, plain.gradient(Array(grad), Array(x))));
  }
}

}  // namespace
}  // namespace tessera::harness
