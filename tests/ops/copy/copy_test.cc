// When a copy is made, how it is laid out, and what happens where memory overlaps.

#include <cstdint>
#include <vector>

#include "tessera/core/threads.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/t.h"
#include "tessera/ops/to.h"
#include "tessera/ops/zero_.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor images(Layout layout) { return with_layout(uniform({2, 3, 4, 5}).make(), layout); }

TEST(Clone, KeepsTheOrderOfDimensionsAndClosesGaps) {
  const Tensor x = images(Layout::kChannelsLast);
  EXPECT_NE(clone(x).data_ptr(), x.data_ptr());
  EXPECT_EQ(clone(x).strides(), x.strides());
  EXPECT_EQ(to(x, DType::kInt8).strides(), x.strides());
  EXPECT_TRUE(clone(images(Layout::kGaps)).is_contiguous());
  EXPECT_TRUE(clone(expand(tensor({1, 2}), {3, 2})).is_contiguous());
}

TEST(Clone, KeepsTheSignOfZero) {
  for (const DType dtype : kFloating.to_vector()) {
    const Tensor x = with_layout(literal({-0.0, 0.0}).make(dtype), Layout::kGaps);
    EXPECT_TRUE(is_identical(clone(x), x));
    EXPECT_TRUE(is_identical(fill_(tensor(1, {.dtype = dtype}), -0.0), literal(-0.0).make(dtype)));
  }
}

TEST(Contiguous, CopiesOnlyWhatIsNotInTheFormat) {
  const Tensor planar = images(Layout::kContiguous);
  const Tensor interleaved = images(Layout::kChannelsLast);
  constexpr ContiguousOptions kChannelsLast = {.memory_format = MemoryFormat::kChannelsLast};
  EXPECT_TRUE(contiguous(planar).is_same(planar));
  EXPECT_TRUE(contiguous(interleaved, kChannelsLast).is_same(interleaved));
  EXPECT_EQ(contiguous(interleaved).strides(), planar.strides());
  EXPECT_EQ(contiguous(planar, kChannelsLast).strides(), interleaved.strides());
}

TEST(To, ReturnsItsInputIfNothingChanges) {
  const Tensor x = images(Layout::kGaps);
  EXPECT_TRUE(to(x, DType::kFloat32).is_same(x));
  EXPECT_TRUE(to(x, kCPU).is_same(x));
  EXPECT_NE(to(x, DType::kFloat32, {.copy = true}).data_ptr(), x.data_ptr());
}

TEST(To, RoundsTiesToEven) {
  for_each_instruction_set([] {
    EXPECT_TRUE(has_elements(to(tensor({2049.0, 2051.0}), DType::kFloat16), {2048, 2052}));
    EXPECT_TRUE(has_elements(to(tensor({257.0, 259.0}), DType::kBFloat16), {256, 260}));
  });
}

TEST(To, AFloatThatDoesNotFitGivesTheLeastInteger) {
  for_each_instruction_set([] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      for (const double value : {1e30, -kInf, kNaN}) {
        const Tensor x = contiguous(expand(to(tensor({value}), dtype), {131}));
        const auto all = [](auto least) { return expand(tensor({least}), {131}); };
        EXPECT_TRUE(is_identical(to(x, DType::kInt64), all(INT64_MIN))) << value;
        EXPECT_TRUE(is_identical(to(x, DType::kInt32), to(all(INT32_MIN), DType::kInt32))) << value;
        EXPECT_TRUE(is_identical(to(x, DType::kInt8), to(all(0), DType::kInt8))) << value;
      }
    }
  });
}

TEST(To, AnIntegerDTypeEndsTheHistory) {
  EXPECT_FALSE(to(tensor({1.5}).requires_grad_(), DType::kInt32).requires_grad());
}

TEST(Copy, ActsAsIfAnOverlappingSourceWereCopiedFirst) {
  const Tensor square = tensor({{1, 2}, {3, 4}});
  EXPECT_TRUE(has_elements(copy_(square, t(square)), {{1, 3}, {2, 4}}));

  constexpr std::int64_t kCount = 100000;
  for (const std::int64_t shift : {0, 1}) {
    const Tensor x = uniform({kCount + 1}).make();
    const Tensor source = narrow(x, 0, 1 - shift, kCount);
    const Tensor expected = clone(source);
    EXPECT_TRUE(is_identical(copy_(narrow(x, 0, shift, kCount), source), expected));
  }
}

TEST(Copy, RefusesATargetThatOverlapsItself) {
  const Tensor x = tensor({1.0});
  EXPECT_TRUE(throws([&] { copy_(expand(x, {2}), tensor({2.0, 3.0})); }, "copy_: input"));
  EXPECT_TRUE(has_elements(x, {1}));
}

TEST(Copy, GivesAPlainTensorTheHistoryOfItsSource) {
  const Tensor source = tensor({1.0, 2.0}).requires_grad_();
  const Tensor target = tensor({{0.0, 0.0}, {0.0, 0.0}, {0.0, 0.0}});
  copy_(narrow(target, 0, 1, 2), source);
  target.backward(tensor({{1.0, 2.0}, {3.0, 4.0}, {5.0, 6.0}}));
  EXPECT_TRUE(has_elements(source.grad(), {8, 10}));
}

TEST(Fill, OfALeafNeedsGradientsOff) {
  const Tensor x = tensor({1.0}).requires_grad_();
  EXPECT_TRUE(throws([&] { zero_(x); }, "leaf"));
  const NoGradGuard no_grad;
  EXPECT_TRUE(has_elements(zero_(x), {0}));
}

TEST(Cat, KeepsChannelsLast) {
  const Tensor x = images(Layout::kChannelsLast);
  EXPECT_EQ(cat({x, x}, 1).strides(), IntList({120, 1, 30, 6}));
  EXPECT_TRUE(cat({x, images(Layout::kContiguous)}, 1).is_contiguous());
}

TEST(Cat, ThreadsTakeSlabsOfPiecesThatInterleave) {
  const Tensor whole = uniform({701, 90}).make();
  const Tensor columns = with_layout(whole, Layout::kTransposed);
  const int threads = get_num_threads();
  for (const int count : {1, 3}) {
    set_num_threads(count);
    EXPECT_TRUE(is_identical(
        cat({narrow(columns, 1, 0, 37), narrow(whole, 1, 37, 0), narrow(whole, 1, 37, 53)}, 1),
        whole));
  }
  set_num_threads(threads);
}

TEST(Stack, InterleavesTheRowsOfSmallChannelsLastImages) {
  const auto element = [](IntList at) { return at[1] * 1000 + at[2] * 100 + at[3] * 10 + at[4]; };
  std::vector<Tensor> pieces;
  for (std::int64_t i = 0; i < 4; ++i) {
    const auto of_piece = [&](IntList at) { return element(Ints{at[0], at[1], at[2], i, at[3]}); };
    const DType dtype = i == 2 ? DType::kInt32 : DType::kFloat32;
    pieces.push_back(
        with_layout(computed({1, 3, 7, 6}, of_piece).make(dtype), Layout::kChannelsLast));
  }
  EXPECT_TRUE(is_identical(stack(pieces, 3), computed({1, 3, 7, 4, 6}, element).make()));
}

TEST(Cat, RefusesAnUndefinedTensor) {
  EXPECT_TRUE(throws([] { cat({tensor({1}), Tensor()}); }, "cat: tensors"));
}

}  // namespace
}  // namespace tessera::harness
