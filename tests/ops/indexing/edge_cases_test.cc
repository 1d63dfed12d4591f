// The rules of docs/pytorch-differences.md, and the options that records cannot check.

#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/core/memory.h"
#include "tessera/core/threads.h"
#include "tessera/ops/add.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/index_add.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Scatter, OnlyTheLastWriteGetsAGradientEvenIfThatIsInfinite) {
  const Tensor src = tensor({5.F, 7.F}).requires_grad_();
  const Tensor result = scatter(tensor({0.F, 0.F}), 0, tensor({1, -1}), src);
  EXPECT_TRUE(has_elements(result, {0, 7}));
  result.backward(tensor({1.0, kInf}));
  EXPECT_TRUE(has_elements(src.grad(), {0, kInf}));
}

TEST(Scatter, ThreadsShareOutTheRowsOfALargeTable) {
  constexpr std::int64_t kRows = 600'000;
  constexpr std::int64_t kWrites = 100'000;
  const Tensor table = expand(tensor(-1), kRows);
  const Tensor index = indices(kWrites, kRows).make();
  const Tensor src = computed(kWrites, [](IntList at) { return at[0]; }).make(DType::kInt64);
  Ints expected(kRows, -1);
  for (std::int64_t i = 0; i < kWrites; ++i) expected[index.data<std::int64_t>()[i]] = i;
  const int threads = get_num_threads();
  for (const int count : {1, 2, 7}) {
    set_num_threads(count);
    EXPECT_TRUE(scatter(table, 0, index, src).to_vector<std::int64_t>() == expected);
  }
  index.data<std::int64_t>()[kWrites - 1] = kRows;
  EXPECT_TRUE(throws([&] { scatter(table, 0, index, src); }, "got 600000"));
  set_num_threads(threads);
}

TEST(InPlace, ReadsItsArgumentsAsIfCopiedFirst) {
  const Tensor x = tensor({1, 2, 0});
  EXPECT_TRUE(has_elements(scatter_(x, 0, x, x), {0, 1, 2}));
  const Tensor y = tensor({1, 2, 0});
  EXPECT_TRUE(has_elements(index_add_(y, 0, y, y), {1, 3, 2}));
  const Tensor z = tensor({1, 2, 0});
  EXPECT_TRUE(has_elements(scatter_(z, 0, z, 5, {.reduce = ScatterReduce::kMultiply}), {5, 10, 0}));
}

TEST(InPlace, ABadIndexChangesNothing) {
  const Tensor x = tensor({1.F, 2.F});
  const Tensor index = tensor({0, 2});
  EXPECT_TRUE(throws([&] { scatter_(x, 0, index, 5); }, "scatter_: index must be in [-2, 2)"));
  EXPECT_TRUE(throws([&] { index_add_(x, 0, index, tensor({1.F, 1.F})); }, "got 2"));
  EXPECT_TRUE(has_elements(x, {1, 2}));
}

TEST(IndexAdd, AnAlphaOfZeroAddsZero) {
  const Tensor source = tensor({kInf, kNaN}).requires_grad_();
  const Tensor result = index_add(tensor({1.F, 2.F}), 0, tensor({0, 1}), source, {.alpha = 0});
  EXPECT_TRUE(has_elements(result, {1, 2}));
  result.backward(source.detach());
  EXPECT_TRUE(has_elements(source.grad(), {0, 0}));
}

TEST(IndexAdd, ScalesBeforeItSumsAndKeepsItsAccuracy) {
  constexpr std::int64_t kCount = 200'000;
  for (const std::int64_t width : {1, 32}) {
    const Tensor result = index_add(expand(tensor(0.F), {2, width}), 0, expand(tensor(0), kCount),
                                    expand(tensor(3e38F), {kCount, width}), {.alpha = 1e-30});
    EXPECT_NEAR(result.data<float>()[0] / 6e13, 1, 3e-6);
  }
}

TEST(Backward, SeveralLookupsShareOneGradient) {
  const Tensor weight = uniform({4096, 16}).make().requires_grad_();
  Tensor total = tensor(0.F);
  for (int step = 0; step < 3; ++step) {
    total = total + sum(index_select(weight, 0, tensor({0, -1}))) +
            sum(embedding(tensor({1, 1, 2}), weight, {.padding_idx = 2})) +
            sum(embedding(tensor({3, 3}), weight, {.scale_grad_by_freq = true}));
  }
  reset_peak_memory_stats();
  const std::int64_t before = memory_stats().allocated_bytes;
  total.backward();
  EXPECT_LT(memory_stats().peak_allocated_bytes - before, 6 * weight.numel());
  const Array gradient(weight.grad());
  const Floats expected = {3, 6, 0, 3};
  for (int row = 0; row < 4; ++row) EXPECT_EQ(gradient(row, 5), expected[row]);
  EXPECT_EQ(gradient(4095, 0), 3);
}

TEST(Embedding, ThePaddingRowIgnoresAnInfiniteGradient) {
  const Tensor weight = tensor({{1.F}, {2.F}}).requires_grad_();
  embedding(tensor({0, 1, -1}), weight, -1).backward(tensor({{3.0}, {kInf}, {kNaN}}));
  EXPECT_TRUE(has_elements(weight.grad(), {{3}, {0}}));
}

TEST(Embedding, MaxNormScalesEachNamedRowOnceInPlace) {
  for (const DType dtype : kFloating.to_vector()) {
    const Tensor weight =
        with_layout(literal({{3, 4}, {0.5, 0}, {6, 8}, {0, -8}}).make(dtype), Layout::kTransposed)
            .requires_grad_();
    const Tensor rows = embedding(tensor({0, 1, -4, 3}), weight, {.max_norm = 2.5});
    const Tolerance tolerance = {.relative = dtype == DType::kFloat64 ? 1e9 : 2};  // the 1e-7
    EXPECT_TRUE(has_elements(rows, {{1.5, 2}, {0.5, 0}, {1.5, 2}, {0, -2.5}}, tolerance));
    EXPECT_TRUE(has_elements(weight, {{1.5, 2}, {0.5, 0}, {6, 8}, {0, -2.5}}, tolerance));
    sum(rows).backward();
    EXPECT_TRUE(has_elements(weight.grad(), {{2, 2}, {1, 1}, {0, 0}, {1, 1}}));
  }
}

TEST(Embedding, MaxNormTakesAnyOrderAndDoesNotOverflow) {
  const Tensor index = tensor(0);
  EXPECT_TRUE(has_elements(embedding(index, tensor({{1.F, -3.F}}), {.max_norm = 2, .norm_type = 1}),
                           {0.5, -1.5}, {}));
  EXPECT_TRUE(
      has_elements(embedding(index, tensor({{3e30F, 4e30F}}), {.max_norm = 5}), {3, 4}, {}));
}

TEST(Nonzero, ItsColumnsAreContiguous) {
  for (const Tensor& column : nonzero(tensor({{0, 1}, {1, 1}}), /*as_tuple=*/true)) {
    EXPECT_TRUE(column.is_contiguous());
  }
}

TEST(MaskedSelect, RefusesAShapeThatOverflows) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  EXPECT_TRUE(throws(
      [] { masked_select(expand(tensor(1.F), {kHuge, 1}), expand(tensor(true), {1, kHuge})); },
      "masked_select: "));
}

}  // namespace
}  // namespace tessera::harness
