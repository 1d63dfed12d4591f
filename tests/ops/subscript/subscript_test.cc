#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/limits.h"
#include "tessera/core/memory.h"
#include "tessera/ops/add.h"
#include "tessera/ops/as_strided.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/ops/lt.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/unbind.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor matrix() { return tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}}); }

TEST(Index, TakesTheNotationOfTheDocumentation) {
  const Tensor x = matrix();
  const Tensor ids = tensor({{1, 0}, {0, 2}});
  EXPECT_TRUE(
      has_elements(index(x, {index(ids, {Slice(), 0, kNewAxis}), Slice(1)}), {{{5, 6}}, {{2, 3}}}));
  EXPECT_TRUE(has_elements(index(x, {0}), {1, 2, 3}));
  EXPECT_TRUE(has_elements(index(x, {1, 0}), 4));
  EXPECT_TRUE(has_elements(index(x, {{1, 0}}), {{4, 5, 6}, {1, 2, 3}}));
  EXPECT_TRUE(has_elements(index(x, {{1, 0}, {2, 0}}), {6, 1}));
  EXPECT_TRUE(has_elements(index(x, {kEllipsis, Slice{.step = 2}}), {{1, 3}, {4, 6}}));
  EXPECT_TRUE(has_elements(index(x, {0, Slice(std::nullopt, -1)}), {1, 2}));
  EXPECT_TRUE(has_elements(index(x, {Tensor(), tensor({2, 2})}), {{3, 3}, {6, 6}}));
  EXPECT_TRUE(has_elements(index_put_(x, {x < 3}, 0), {{0, 0, 3}, {4, 5, 6}}));
  EXPECT_TRUE(has_elements(index_put_(x, {0, {1, 1}}, 0.5, true), {{0, 1, 3}, {4, 5, 6}}));
}

TEST(Index, IsAViewUnlessThereIsAnArrayOrABool) {
  const Tensor x = matrix();
  EXPECT_EQ(index(x, {1, kNewAxis, Slice(1)}).data<float>(), x.data<float>() + 4);
  EXPECT_EQ(index(x, {tensor(1)}).data<float>(), x.data<float>() + 3);
  EXPECT_FALSE(index(x, {}).is_same(x));
  EXPECT_NE(index(x, {true}).data_ptr(), x.data_ptr());
}

TEST(Index, AppliesIntegersBeforeItPlacesTheArrays) {
  const Tensor x = zeros({2, 3, 4, 5});
  const Tensor seven = zeros({7}, {.dtype = DType::kInt64});
  EXPECT_EQ(index(x, {0, Slice(), seven}).sizes(), IntList({3, 7, 5}));  // NumPy: [7, 3, 5]
  EXPECT_EQ(index(x, {Slice(), seven, 0, seven}).sizes(), IntList({2, 7}));
  EXPECT_EQ(index(x, {Slice(), seven, Slice(), seven}).sizes(), IntList({7, 2, 4}));
  EXPECT_EQ(index(x, {Slice(), seven, kNewAxis, seven}).sizes(), IntList({7, 2, 1, 5}));
}

TEST(Index, KeepsChannelsLast) {
  const Tensor x = with_layout(zeros({2, 3, 4, 5}), Layout::kChannelsLast);
  EXPECT_EQ(index(x, {{1, 0}}).strides(), x.strides());
}

TEST(Index, TakesTheLargestIntegers) {
  constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();
  const Tensor x = matrix();
  EXPECT_TRUE(has_elements(index(x, {0, Slice(-kMax - 1, kMax, kMax)}), {1}));
  for (const std::int64_t position : {kMax, -kMax - 1}) {
    EXPECT_TRUE(throws([&] { index(x, {position}); }, "index must be in [-2, 2)"));
    EXPECT_TRUE(throws([&] { index(x, {{0}, {position}}); }, "index must be in [-3, 3)"));
  }
}

TEST(Index, RefusesAResultThatIsTooLarge) {
  const Tensor many = expand(tensor(0), {std::int64_t{1} << 40});
  const Tensor x = matrix();
  EXPECT_TRUE(throws([&] { index(x, {index(many, {Slice(), kNewAxis}), many}); }, "too large"));
  EXPECT_TRUE(throws([&] { index(x, std::vector<Subscript>(63, kNewAxis)); }, "at most 64"));
}

TEST(Index, TakesMoreArraysThanOneLoopHolds) {
  const Tensor x = uniform(Ints(10, 2)).make();
  const std::vector<float> all = x.to_vector<float>();
  EXPECT_TRUE(has_elements(index(x, std::vector<Subscript>(10, tensor({1, 0}))),
                           {all.back(), all.front()}));
}

TEST(Index, WarnsOfAMaskOfBytes) {
  const Tensor bytes = tensor({0, 2}, {.dtype = DType::kUInt8});
  const auto read = [&] { EXPECT_TRUE(has_elements(index(matrix(), {bytes}), {{4, 5, 6}})); };
  EXPECT_EQ(warnings_of(read).size(), 1U);
}

TEST(Index, RefusesABackwardPassAfterItsArrayChanged) {
  const Tensor x = matrix().requires_grad_();
  const Tensor rows = tensor({0, 1});
  const Tensor row = tensor(0);
  const Tensor picked = sum(index(x, {rows}));
  const Tensor selected = sum(index(x, {row}));
  add_(rows, -1);
  add_(row, 1);
  EXPECT_TRUE(throws([&] { picked.backward(); }, "IndexBackward0"));
  selected.backward();
  EXPECT_TRUE(has_elements(x.grad(), {{1, 1, 1}, {0, 0, 0}}));
}

TEST(Index, AddsManyEqualPositionsAccurately) {
  const Tensor same = zeros({1000000}, {.dtype = DType::kInt64});
  const Tensor x = matrix().requires_grad_();
  index(x, {same, same}).backward(expand(tensor(0.1), same.sizes()));
  EXPECT_TRUE(has_elements(x.grad(), {{100000, 0, 0}, {0, 0, 0}}, {.relative = 2}));
}

TEST(IndexPut, LetsTheLastWriteWinAndGetTheGradient) {
  const Tensor values = tensor({5.0, 7.0}).requires_grad_();
  const Tensor y = index_put_(zeros({2}), {{1, -1}}, values);
  EXPECT_TRUE(has_elements(y, {0, 7}));
  y.backward(tensor({1.0, kInf}));
  EXPECT_TRUE(has_elements(values.grad(), {0, kInf}));
}

TEST(IndexPut, ReadsWhatOverlapsItsInputFirst) {
  const Tensor x = tensor({1, 2, 3, 0});
  EXPECT_TRUE(has_elements(index_put_(x, {x}, x), {0, 1, 2, 3}));
  EXPECT_TRUE(has_elements(index_put_(x, {Slice(1)}, index(x, {Slice(0, 3)})), {0, 0, 1, 2}));
  EXPECT_TRUE(has_elements(index_put_(x, {{3, 2, 1, 0}}, x, true), {2, 1, 1, 2}));
  const Tensor flags = tensor({true, false, false});
  index_put_(flags, {Slice(1)}, index(flags, {Slice(0, 2)}));
  index_put_(index(flags, {Slice(1)}), {index(flags, {Slice(0, 2)})}, false);
  EXPECT_TRUE(has_elements(flags, {1, 0, 0}));
}

TEST(IndexPut, WritesNothingIfTheLastPositionIsOutOfRange) {
  const Tensor x = matrix();
  EXPECT_TRUE(throws([&] { index_put_(x, {{0, 1, 2}}, 0); }, "index_put_: index must be in"));
  EXPECT_TRUE(throws([&] { index_put_(x, {{0, 1}, {0, 3}}, 1, true); }, "for dimension 1"));
  EXPECT_TRUE(is_identical(x, matrix()));
}

TEST(IndexPut, RefusesAnExpandedInputAndALeaf) {
  EXPECT_TRUE(throws([] { index_put_(expand(tensor(1), {2}), {{0}}, 0); }, "overlap itself"));
  EXPECT_TRUE(throws([] { index_put_(matrix().requires_grad_(), {0}, 0); }, "a leaf"));
}

TEST(IndexPut, RoundsALargeNumberToInfinityInFloat16) {
  const Tensor x = zeros({2}, {.dtype = DType::kFloat16});
  EXPECT_TRUE(has_elements(index_put_(x, {tensor({true, false})}, -1e9), {-kInf, 0}));
}

TEST(IndexPut, DifferentiatesThroughAView) {
  const Tensor x = matrix().requires_grad_();
  const Tensor values = tensor({7.0, 8.0}).requires_grad_();
  const Tensor y = x * 2;
  index_put_(index(y, {1}), {{2, 0}}, values);
  y.backward(matrix());
  EXPECT_TRUE(has_elements(x.grad(), {{2, 4, 6}, {0, 10, 0}}));
  EXPECT_TRUE(has_elements(values.grad(), {6, 4}));
}

TEST(IndexPut, LeavesTheCallersGradientAlone) {
  const Tensor incoming = matrix();
  index_put(matrix().requires_grad_(), {0}, 0).backward(incoming);
  EXPECT_TRUE(is_identical(incoming, matrix()));
}

constexpr std::int64_t kParts = 32;
constexpr std::int64_t kWidth = 4096;
constexpr std::int64_t kWholeBytes = kParts * kWidth * sizeof(float);

// The most memory that the backward pass of `loss` holds at once. A full tensor for each part would
// be alive together with the sum so far, and so show as twice the whole.
std::int64_t peak_bytes_of_backward(const Tensor& loss) {
  reset_peak_memory_stats();
  const std::int64_t before = memory_stats().allocated_bytes;
  loss.backward();
  return memory_stats().peak_allocated_bytes - before;
}

TEST(Backward, OfManyPartsOfOneTensorSharesOneBuffer) {
  using Part = Tensor (*)(const Tensor& x, std::int64_t i);
  const std::vector<Part> parts = {
      [](const Tensor& x, std::int64_t i) { return select(x, 0, i); },
      [](const Tensor& x, std::int64_t i) { return slice(x, 0, i, i + 1); },
      [](const Tensor& x, std::int64_t i) { return chunk(x, kParts, 1)[i]; },
      [](const Tensor& x, std::int64_t i) { return unbind(x)[i]; },
      [](const Tensor& x, std::int64_t i) { return index(x, {kNewAxis, i, Slice()}); },
      [](const Tensor& x, std::int64_t i) { return index(x, {Slice(0), Slice(i, {}, kParts)}); },
      [](const Tensor& x, std::int64_t i) { return index(x, {kNewAxis, {i}, Slice(0)}); },
  };
  for (std::size_t kind = 0; kind < parts.size(); ++kind) {
    const Tensor x = zeros({kParts, kWidth}).requires_grad_();
    Tensor loss = tensor(0.0);
    for (std::int64_t i = 0; i < kParts; ++i) loss = loss + sum(parts[kind](x, i));
    EXPECT_LT(peak_bytes_of_backward(loss), kWholeBytes * 5 / 4) << "kind " << kind;
    EXPECT_TRUE(is_identical(x.grad(), zeros(x.sizes()) + 1)) << "kind " << kind;
  }
}

TEST(Backward, OfManyWritesToOneTensorSharesOneBuffer) {
  for (const bool with_array : {false, true}) {
    const Tensor row = zeros({kWidth}).requires_grad_();
    const Tensor y = zeros({kParts, kWidth});
    for (std::int64_t i = 0; i < kParts; ++i) {
      index_put_(y, {with_array ? Subscript({i}) : Subscript(i)}, row);
    }
    EXPECT_LT(peak_bytes_of_backward(sum(y)), kWholeBytes * 5 / 4);
    EXPECT_TRUE(is_identical(row.grad(), zeros(row.sizes()) + kParts));
  }
}

TEST(IndexPut, RefusesAnIndexIntoNothingWithoutWalkingTheOtherSizes) {
  const Tensor x = zeros({std::int64_t{1} << 58, 0});
  for (const bool accumulate : {false, true}) {
    EXPECT_TRUE(throws(
        [&] { index_put(x, {Slice(), tensor({0, 1})}, zeros({2}), {.accumulate = accumulate}); },
        "index must be in [0, 0) for dimension 1"));
  }
}

TEST(Index, KeepsTheOffsetAndStridesOfAnEmptyViewWithinTheLimit) {
  constexpr std::int64_t kLimit = kMaxTensorBytes;
  const Tensor empty = as_strided(zeros({1}, {.dtype = DType::kUInt8}), {2, 1, 0},
                                  {kLimit - 1, kLimit, 1}, {.storage_offset = kLimit});
  for (const Tensor& cut : {index(empty, {Slice(2), Slice(1)}), index(empty, {1, Slice(1)}),
                            index(empty, {kNewAxis, Slice{.step = 2}})}) {
    EXPECT_EQ(cut.numel(), 0);
    EXPECT_EQ(cut.storage_offset(), kLimit);
    for (const std::int64_t stride : cut.strides()) EXPECT_TRUE(stride >= 0 && stride <= kLimit);
  }
}

}  // namespace
}  // namespace tessera::harness
