// Ties, poles and overlapping memory, where a reference or finite differences have nothing to say.

#include <limits>
#include <vector>

#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/minimum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/pow.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor leaf(const internal::Literal& elements) {
  return tensor(elements, {.dtype = DType::kFloat32, .requires_grad = true});
}

TEST(Extrema, SplitTheGradientAtATieAndGiveItToBothAtNaN) {
  const Tensor a = leaf({1, 2, kNaN, 0});
  const Tensor b = leaf({1, 0, 1, kNaN});
  sum(maximum(a, b)).backward();
  EXPECT_TRUE(has_elements(a.grad(), {0.5, 1, 1, 1}));
  EXPECT_TRUE(has_elements(b.grad(), {0.5, 0, 1, 1}));

  a.clear_grad();
  b.clear_grad();
  sum(minimum(a, b)).backward();
  EXPECT_TRUE(has_elements(a.grad(), {0.5, 0, 1, 1}));
  EXPECT_TRUE(has_elements(b.grad(), {0.5, 1, 1, 1}));
}

TEST(Clamp, KeepsTheSignOfAZeroAtABound) {
  const Tensor zeros = tensor({0.0, -0.0});
  for_each_instruction_set([&] {
    for (const double zero : {0.0, -0.0}) {
      EXPECT_TRUE(is_identical(clamp(zeros, {.min = zero}), zeros));
      EXPECT_TRUE(is_identical(clamp(zeros, {.max = zero}), zeros));
      EXPECT_TRUE(is_identical(clamp(zeros, {.min = zero, .max = -zero}), zeros));
    }
    // Other lanes take the vector down its slower path.
    const Tensor low = tensor({0.0, kNaN, 2.0});
    EXPECT_TRUE(is_identical(clamp(tensor({-0.0, 0.0, 0.0}), {.min = low, .max = 1}),
                             tensor({-0.0, kNaN, 1.0})));
  });
}

TEST(Clamp, HasNoGradientAtABoundThatIsANumber) {
  const Tensor x = leaf({-1, 0, 0.5, 1, 2, kNaN});
  sum(clamp(x, {.min = 0, .max = 1})).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 0, 1, 0, 0, 0}));
}

TEST(Clamp, SharesTheGradientWithABoundThatIsATensor) {
  const Tensor x = leaf({-1, 0, 0.5, 1, 2});
  const Tensor low = leaf({0, 0, 0, 0, 0});
  const Tensor high = leaf({1, 1, 1, 1, 1});
  sum(clamp(x, {.min = low, .max = high})).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 0.5, 1, 0.5, 0}));
  EXPECT_TRUE(has_elements(low.grad(), {1, 0.5, 0, 0, 0}));
  EXPECT_TRUE(has_elements(high.grad(), {0, 0, 0, 0.5, 1}));
}

TEST(Clamp, GivesTheGradientToMaxWhenTheBoundsCross) {
  const Tensor x = leaf({0, 1, 1.5, 2, 3});
  const Tensor low = leaf({2});
  const Tensor high = leaf({1});
  sum(clamp(x, {.min = low, .max = high})).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 0, 0, 0, 0}));
  EXPECT_TRUE(has_elements(low.grad(), {0}));
  EXPECT_TRUE(has_elements(high.grad(), {5}));
}

TEST(Pow, HasFiniteGradientsAtABaseOfZero) {
  const Tensor base = leaf({0, 0, 0, 0, -2});
  const Tensor exponent = leaf({0, 1, 2, 0.5, 2});
  sum(pow(base, exponent)).backward();
  EXPECT_TRUE(has_elements(base.grad(), {0, 1, 0, kInf, -4}));
  EXPECT_TRUE(has_elements(exponent.grad(), {0, 0, 0, 0, kNaN}));

  base.clear_grad();
  sum(pow(base, 0)).backward();
  EXPECT_TRUE(has_elements(base.grad(), {0, 0, 0, 0, 0}));
}

TEST(Div, DoesNotOverflowOnTheWayToAGradient) {
  const Tensor a = leaf({1e30, 1e-30});
  const Tensor b = leaf({1e30, 1e-30});
  sum(a / b).backward();
  EXPECT_TRUE(has_elements(a.grad(), {1e-30, 1e30}, {}));
  EXPECT_TRUE(has_elements(b.grad(), {-1e-30, -1e30}, {}));
}

TEST(Div, IsCorrectlyRoundedAlsoByANumber) {
  for_each_instruction_set([] {
    const Tensor x = uniform({1000}).make();
    const Array exact = map(Array(x), DType::kFloat32, [](Real each) { return each / 49; });
    EXPECT_TRUE(is_close(x / 49, exact, kExact));
  });
}

TEST(Div, FloorsTheExactQuotient) {
  // The float nearest to 0.1 is a little more, but 1 divided by it rounds to 10.
  const Tensor x = tensor({1.0, -1.0});
  EXPECT_TRUE(has_elements(div(x, 0.1, {.rounding_mode = RoundingMode::kFloor}), {9, -10}));
  EXPECT_TRUE(has_elements(div(x, 0.1, {.rounding_mode = RoundingMode::kTrunc}), {10, -10}));
}

TEST(Div, WrapsTheOneIntegerQuotientThatOverflows) {
  for (const RoundingMode mode : {RoundingMode::kFloor, RoundingMode::kTrunc}) {
    for (const DType dtype : {DType::kInt8, DType::kInt32, DType::kInt64}) {
      const Tensor lowest = literal({-kInf}).make(dtype);
      EXPECT_TRUE(is_identical(div(lowest, -1, {.rounding_mode = mode}), lowest));
    }
  }
}

TEST(Div, ByAnIntegerZeroThrowsBeforeItWrites) {
  const Tensor x = uniform({100000}, 10, 20).make(DType::kInt32);
  const Tensor before = replicate(x);
  const Tensor divisors = uniform({100000}, 2, 3).make(DType::kInt32);
  divisors.data<std::int32_t>()[99999] = 0;
  EXPECT_TRUE(throws([&] { div_(x, divisors, {.rounding_mode = RoundingMode::kFloor}); }, "zero"));
  EXPECT_TRUE(throws([&] { div_(x, 0, {.rounding_mode = RoundingMode::kTrunc}); }, "zero"));
  EXPECT_TRUE(is_identical(x, before));
}

TEST(Arithmetic, FoldsNothingAway) {
  const Tensor x = tensor({kNaN, kInf, -1.0});
  EXPECT_TRUE(is_identical(x * 0, tensor({kNaN, kNaN, -0.0})));
  EXPECT_TRUE(is_identical(sub(x, x), tensor({kNaN, kNaN, 0.0})));
}

TEST(Where, SendsNothingToTheOperandThatItDidNotTake) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  where(tensor({true, false}), a, b).backward(tensor({kInf, kNaN}));
  EXPECT_TRUE(has_elements(a.grad(), {kInf, 0}));
  EXPECT_TRUE(has_elements(b.grad(), {0, kNaN}));
}

TEST(Overlap, AnInputActsAsIfItWereCopiedFirst) {
  const Tensor x = tensor({{2, 5, 9}, {1, 4, 6}});
  sub_(x, narrow(x, 1, 0, 1));
  EXPECT_TRUE(has_elements(x, {{0, 3, 7}, {0, 3, 5}}));

  const Tensor square = tensor({{1, 2}, {3, 4}});
  EXPECT_TRUE(has_elements(add_(square, t(square)), {{2, 5}, {5, 8}}));
  EXPECT_TRUE(has_elements(mul_(square, square), {{4, 25}, {25, 64}}));
}

TEST(Overlap, HoldsAcrossVectorsAndThreads) {
  constexpr std::int64_t kCount = 100000;
  for (const std::int64_t shift : {0, 1}) {
    const Tensor x = uniform({kCount + 1}).make();
    const Tensor out = narrow(x, 0, shift, kCount);
    const Tensor input = narrow(x, 0, 1 - shift, kCount);
    const Tensor expected = input * out;
    EXPECT_TRUE(is_identical(mul_out(out, input, out), expected));
  }
}

TEST(Overlap, UpdatesEachElementOnceWhateverTheLengthOfARow) {
  for_each_instruction_set([] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kBFloat16, DType::kUInt8}) {
      for (std::int64_t cols = 1; cols <= 200; ++cols) {
        const Tensor x = uniform({3, cols + 1}, 1, 100).make(dtype);
        const Tensor rows = narrow(x, 1, 0, cols);
        const Tensor expected = x + x;
        const Tensor margin = narrow(x, 1, cols, 1);
        add_(rows, rows);
        add_(margin, margin);
        ASSERT_TRUE(is_identical(x, expected)) << dtype << " with " << cols << " columns";
      }
    }
  });
}

TEST(Overlap, IsFoundBetweenTwoWrappersOfOneBuffer) {
  std::vector<float> buffer = {1, 2, 3, 4};
  add_(from_blob(buffer.data() + 1, {3}), from_blob(buffer.data(), {3}));
  EXPECT_EQ(buffer, (std::vector<float>{1, 3, 5, 7}));
}

TEST(Overlap, OfAnOutputWithItselfIsRefused) {
  const Tensor x = tensor({1.0});
  EXPECT_TRUE(throws([&] { add_(expand(x, {3}), 1); }, "add_: input"));
  EXPECT_TRUE(has_elements(x, {1}));
}

// No two dimensions of these make a plane that is worth a tile.
TEST(Layout, MayLeaveOnlyTinyPlanes) {
  const Tensor x = with_layout(uniform({6, 3, 8, 10}).make(), Layout::kChannelsLast);
  for (const DType dtype : {DType::kFloat32, DType::kInt16}) {
    const Tensor y = uniform({6, 3, 8, 1}).make(dtype);
    const Array left(x);
    const Array right = Array(y).broadcast_to(x.sizes());
    const Array sums =
        generate(x.sizes(), x.dtype(), [&](IntList at) { return left.at(at) + right.at(at); });
    EXPECT_TRUE(is_close(x + y, sums.cast(x.dtype()), kExact));
    EXPECT_TRUE(is_close(add_(replicate(x), y), sums.cast(x.dtype()), kExact));
  }
}

// Large enough for the small operand to be repeated along the result's fastest dimensions.
TEST(Layout, OfABroadcastMayLeaveOnlyShortRows) {
  const std::vector<Ints> shapes = {{13},       {11, 1},        {7, 1, 1},
                                    {7, 1, 13}, {20, 1, 1, 13}, {20, 7, 11, 1}};
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast, Layout::kTransposed}) {
    const Tensor x = with_layout(uniform({20, 7, 11, 13}).make(), layout);
    const Array left(x);
    for (const Ints& shape : shapes) {
      for (const DType dtype : {DType::kFloat32, DType::kInt16}) {
        const Tensor y = uniform(shape).make(dtype);
        const Array right = Array(y).broadcast_to(x.sizes());
        const Array differences = generate(x.sizes(), x.dtype(), [&](IntList at) {
                                    return left.at(at) - right.at(at);
                                  }).cast(x.dtype());
        for_each_instruction_set([&] {
          EXPECT_TRUE(is_close(x - y, differences, kExact));
          EXPECT_TRUE(is_close(sub_(with_layout(x, layout), y), differences, kExact));
        });
      }
    }
  }
}

TEST(Layout, OfAResultFollowsItsInputs) {
  const Tensor x = with_layout(uniform({2, 3, 4, 5}).make(), Layout::kChannelsLast);
  EXPECT_EQ((x + x).strides(), x.strides());
  EXPECT_EQ((2 * x).strides(), x.strides());
  EXPECT_EQ((uniform({3, 1, 1}).make() * x).strides(), x.strides());
}

}  // namespace
}  // namespace tessera::harness
