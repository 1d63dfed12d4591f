// Each launch path of the indexing kernels against the CPU, and what a bad index does.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"

#include "tessera/cuda/device.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/index_add.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/scatter_add.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"

namespace tessera::harness {
namespace {

// Small whole numbers, whose sums are exact in any order.
Tensor whole(IntList sizes, DType dtype = DType::kFloat32, std::uint64_t seed = 0) {
  return uniform(sizes, -3, 3).mapped([](Real x) { return std::round(x); }).make(dtype, seed);
}

::testing::AssertionResult reports(std::string_view message) {
  return throws([] { cuda::synchronize(); }, message);
}

struct Rows {
  std::int64_t table;
  std::int64_t count;
  std::int64_t width;
};

std::string describe(const Rows& rows) {
  return to_string(IntList({rows.table, rows.count, rows.width}));
}

void expect_sum_of_cpu(const Rows& rows, DType dtype) {
  SCOPED_TRACE(describe(rows) + " " + std::string(to_string(dtype)));
  const Tensor table = whole({rows.table, rows.width}, dtype);
  const Tensor index = indices(rows.count, rows.table).make();
  const Tensor source = whole({rows.count, rows.width}, dtype, 1);
  EXPECT_TRUE(is_identical(index_add(on_gpu(table), 0, on_gpu(index), on_gpu(source)),
                           index_add(table, 0, index, source)));
}

TEST(AddOnGpu, SortsInTheBlockWithAnyNumberOfPasses) {
  for (const Rows rows : {Rows{1, 4096, 4}, Rows{256, 4096, 1}, Rows{257, 1000, 12},
                          Rows{70000, 333, 1}, Rows{5, 2, 1100}, Rows{9, 40, 1031}}) {
    expect_sum_of_cpu(rows, DType::kFloat32);
  }
}

TEST(AddOnGpu, CarriesSumsAcrossTiles) {
  for (const Rows rows : {Rows{1, 4097, 8}, Rows{3, 9000, 5}, Rows{256, 9000, 1},
                          Rows{20000, 6000, 4}, Rows{70000, 6200, 1}, Rows{40, 4500, 132}}) {
    expect_sum_of_cpu(rows, DType::kFloat32);
  }
}

// The counts lie on both sides of where stretches grow to save a wave of blocks.
TEST(AddOnGpu, SortsOnceForLongRows) {
  const std::int64_t width = 128 * std::max(cuda::device_properties().multiprocessors / 3, 4);
  for (const std::int64_t count : {2049, 2240, 3000})
    expect_sum_of_cpu({50, count, width}, DType::kFloat32);
}

// With equal keys in runs of every length up to a few times the rows that a thread loads at once.
TEST(AddOnGpu, EndsKeysAnywhereInAStretch) {
  for (const std::int64_t count : {4000, 5000}) {
    const Tensor index = computed(count, [](IntList at) {
                           const std::int64_t place = at[0] * 7 % 5003;
                           return place / 100 * 10 + static_cast<int>(std::sqrt(place % 100));
                         }).make(DType::kInt64);
    const Tensor table = whole({510, 8});
    const Tensor source = whole({count, 8}, DType::kFloat32, 1);
    EXPECT_TRUE(is_identical(index_add(on_gpu(table), 0, on_gpu(index), on_gpu(source)),
                             index_add(table, 0, index, source)));
  }
}

TEST(AddOnGpu, RoundsOnceInEveryDType) {
  for (const DType dtype : kAllDTypes.to_vector()) {
    for (const Rows rows : {Rows{3, 700, 8}, Rows{2, 5000, 8}, Rows{2, 5000, 1}}) {
      expect_sum_of_cpu(rows, dtype);
    }
  }
}

TEST(AddOnGpu, ABlockGoesOnToFurtherStrips) {
  const Tensor table = whole({1200, 3});
  const Tensor index = indices(800, 3).make();
  const Tensor source = whole({1200, 800});
  EXPECT_TRUE(is_identical(index_add(on_gpu(table), 1, on_gpu(index), on_gpu(source)),
                           index_add(table, 1, index, source)));
}

// Enough for CUB's sort, and for a third round.
TEST(AddOnGpu, KeepsItsAccuracyWhenAllIndicesAreEqual) {
  constexpr std::int64_t kCount = 3'700'000;
  const Tensor result = index_add(on_gpu(tensor({0.F, 0.F})), 0, expand(on_gpu(tensor(1)), kCount),
                                  expand(on_gpu(tensor(3e38F)), kCount), {.alpha = 1e-30});
  EXPECT_TRUE(has_elements(result, {0.0, 3e8 * kCount}, {.relative = 8}));
}

TEST(AddOnGpu, KeepsLinesApartAndRepeatsItsBits) {
  for (const std::int64_t dim : {0, 1, 2}) {
    const Tensor table = uniform({20, 21, 22}).make();
    const Tensor index = indices({19, 18, 17}, 3).make();
    const Tensor src = uniform({19, 18, 17}).make();
    const auto add = [&] { return scatter_add(on_gpu(table), dim, on_gpu(index), on_gpu(src)); };
    EXPECT_TRUE(is_close(add(), scatter_add(table, dim, index, src), {.absolute = 2}));
    EXPECT_TRUE(is_identical(add(), add()));
  }
}

// Lines of one position, several to a tile, one to a tile, and too long for a block.
TEST(AddOnGpu, CutsBetweenLinesOfAnyLength) {
  struct Lines {
    std::int64_t count;
    Rows rows;
  };
  for (const auto& [count, rows] :
       {Lines{5000, {3, 1, 1}}, Lines{700, {300, 7, 1}}, Lines{300, {256, 30, 1}},
        Lines{100, {5, 50, 12}}, Lines{2, {3, 3000, 4}}, Lines{2, {3, 4100, 1}}}) {
    SCOPED_TRACE(describe(rows));
    const Tensor table = whole({count, rows.table, rows.width});
    const Tensor index = indices({count, rows.count, 1}, rows.table).make();
    const Tensor src = whole({count, rows.count, rows.width});
    const Tensor x = on_gpu(table);
    const Tensor expected = scatter_add(table, 1, expand(index, src.sizes()), src);
    scatter_add_(x, 1, expand(on_gpu(index), src.sizes()), on_gpu(src));
    EXPECT_TRUE(is_identical(x, expected));

    index.data<std::int64_t>()[index.numel() / 2] = rows.table;
    scatter_add_(x, 1, expand(on_gpu(index), src.sizes()), on_gpu(src));
    EXPECT_TRUE(reports("scatter_add_: index must be in"));
    EXPECT_TRUE(is_identical(x, expected));
  }
}

TEST(AddOnGpu, KeepsTheSignOfZero) {
  const Tensor zeros = on_gpu(tensor({-0.F, -0.F}));
  EXPECT_TRUE(is_identical(index_add(zeros, 0, on_gpu(tensor({1, 1})), zeros), zeros));
}

TEST(EmbeddingOnGpu, SkipsPaddingAndAveragesAcrossTiles) {
  const Tensor input = indices(5000, 4).make();
  const Tensor incoming = computed({5000, 8}, [&](IntList at) {
                            return input.data<std::int64_t>()[at[0]] == 2 ? kNaN : at[0] % 7;
                          }).make();
  const auto gradient = [&](Device device) {
    const Tensor weight = replicate(uniform({5, 8}).make(), device).requires_grad_();
    embedding(replicate(input, device), weight, {.padding_idx = 2, .scale_grad_by_freq = true})
        .backward(replicate(incoming, device));
    return weight.grad();
  };
  EXPECT_TRUE(is_close(gradient(kCUDA), gradient(kCPU)));
}

TEST(EmbeddingOnGpu, MaxNormScalesEachNamedRowOnce) {
  for (const DType dtype : kFloating.to_vector()) {
    const Tensor weight = literal({{3, 4}, {0.5, 0}, {6, 8}, {0, -8}, {0, 0}}).make(dtype);
    const Tensor copy = on_gpu(weight);
    const Tensor input = tensor({0, 1, -5, 3, 4});
    EXPECT_TRUE(is_close(embedding(on_gpu(input), copy, {.max_norm = 2.5}),
                         embedding(input, weight, {.max_norm = 2.5})));
    EXPECT_TRUE(is_close(copy, weight));
  }
}

// Small and large counts, with a slot for each row and with hashing.
TEST(ScatterOnGpu, TheLastWriteWinsAndAloneGetsAGradient) {
  for (const Rows rows : {Rows{7, 2048, 1}, Rows{9000, 300, 4}, Rows{1, 5000, 1},
                          Rows{900, 5000, 8}, Rows{60000, 5000, 1}, Rows{200000, 5000, 1}}) {
    SCOPED_TRACE(describe(rows));
    const Tensor column = indices({rows.count, 1}, rows.table).make();
    const auto run = [&](Device device) {
      const Tensor src =
          replicate(uniform({rows.count, rows.width}).make(), device).requires_grad_();
      const Tensor table = replicate(uniform({rows.table, rows.width}).make(), device);
      const Tensor result = scatter(table, 0, expand(replicate(column, device), src.sizes()), src);
      result.backward(table);
      return std::pair(result, src.grad());
    };
    const auto [result, gradient] = run(kCUDA);
    const auto [expected_result, expected_gradient] = run(kCPU);
    EXPECT_TRUE(is_identical(result, expected_result));
    EXPECT_TRUE(is_identical(gradient, expected_gradient));
  }
}

TEST(ScatterOnGpu, AScalarSourceGetsItsGradientThroughAnIndexOfOneDimension) {
  const Tensor table = on_gpu(tensor({1.F, 2.F, 3.F}));
  const Tensor src = on_gpu(tensor(7.F)).requires_grad_();
  scatter(table, 0, on_gpu(tensor({2})), src).backward(table);
  EXPECT_TRUE(is_identical(src.grad(), tensor(3.F)));
}

TEST(ScatterOnGpu, MultipliesOnceForEachIndex) {
  const Tensor index = indices(300, 4).make();
  for (const Tensor& x : {tensor({0.F, 1e-30F, -2.F, 1.F, 3.F}), tensor({0, 1, -2, 5, 3})}) {
    const ScatterOptions options = {.reduce = ScatterReduce::kMultiply};
    EXPECT_TRUE(is_identical(scatter(on_gpu(x), 0, on_gpu(index), 5, options),
                             scatter(x, 0, index, 5, options)));
  }
}

TEST(GatherOnGpu, MovesRowsOfAnyWidthAndAlignment) {
  for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64}) {
    for (const std::int64_t width : {2, 4, 8, 16, 37, 48}) {
      for (const Layout layout : {Layout::kContiguous, Layout::kPaddedRows, Layout::kOffset}) {
        const Tensor x = with_layout(uniform({9, width}, 0, 200).make(dtype), layout);
        const Tensor column = uniform({30, 1}, -9, 8).make(DType::kInt32);
        EXPECT_TRUE(is_identical(gather(on_gpu(x), 0, expand(on_gpu(column), {30, width})),
                                 gather(x, 0, expand(column, {30, width}))));
      }
    }
  }
}

TEST(MasksOnGpu, CountAcrossWordsWarpsAndBlocks) {
  for (const std::int64_t size : {31, 32, 1025, 8192, 8193, 20000}) {
    for (const double least : {-5, 0, 3}) {
      const Tensor picks =
          uniform(size).mapped([=](Real x) { return x > least ? 1 : 0; }).make(DType::kBool);
      const Tensor unaligned = with_layout(picks, Layout::kOffset);
      EXPECT_TRUE(is_identical(nonzero(on_gpu(unaligned)), nonzero(picks)));
      const Tensor x = uniform(size).make().requires_grad_();
      const Tensor y = on_gpu(x).requires_grad_();
      const Tensor expected = masked_select(x, picks);
      const Tensor actual = masked_select(y, on_gpu(picks));
      EXPECT_TRUE(is_identical(actual, expected));
      expected.backward(expected.detach());
      actual.backward(actual.detach());
      EXPECT_TRUE(is_identical(y.grad(), x.grad()));
    }
  }
}

// Short lines and long ones, one after another and side by side, with few and many collisions.
TEST(LinesOnGpu, WriteAndAddAsTheCpuDoes) {
  const std::int64_t multiprocessors = cuda::device_properties().multiprocessors;
  for (const Rows& rows : {Rows{3, 2, 700}, Rows{40, 7, 200}, Rows{1, 270, 5}, Rows{300, 270, 5},
                           Rows{5, 35, 70}, Rows{9, 5, 1100}}) {
    SCOPED_TRACE(describe(rows));
    const std::int64_t lines = rows.width * multiprocessors + 1;
    for (const std::int64_t dim : {0, 1}) {
      const auto sizes = [&](std::int64_t size) {
        return dim == 0 ? Ints{size, lines} : Ints{lines, size};
      };
      const Tensor index = indices(sizes(rows.count), rows.table).make();
      for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt8}) {
        const Tensor table = whole(sizes(rows.table), dtype);
        const Tensor src = whole(index.sizes(), dtype, 1);
        EXPECT_TRUE(is_identical(scatter(on_gpu(table), dim, on_gpu(index), on_gpu(src)),
                                 scatter(table, dim, index, src)));
        EXPECT_TRUE(is_close(scatter_add(on_gpu(table), dim, on_gpu(index), on_gpu(src)),
                             scatter_add(table, dim, index, src), kExact));
      }
    }
  }
}

TEST(LinesOnGpu, ChangeNothingThroughABadIndex) {
  const Tensor start = whole({1000, 6});
  const Tensor index = indices({1000, 8}, 6).make();
  index.data<std::int64_t>()[7777] = 6;
  const Tensor x = on_gpu(start);
  const Tensor src = on_gpu(whole({1000, 8}));
  scatter_(x, 1, on_gpu(index), src);
  EXPECT_TRUE(reports("scatter_: index must be in [-6, 6)"));
  scatter_add_(x, 1, on_gpu(index), src);
  EXPECT_TRUE(reports("scatter_add_: index must be in [-6, 6)"));
  EXPECT_TRUE(is_identical(x, start));
}

TEST(BadIndexOnGpu, ChangesNothingOnAnyPathAndTheNextCallWorks) {
  const Tensor start = whole(50);
  for (const std::int64_t count : {3, 3000, 9000}) {
    const Tensor good = indices(count, 50).make();
    const Tensor bad = replicate(good);
    bad.data<std::int64_t>()[count / 2] = -51;
    const Tensor x = on_gpu(start);
    const Tensor index = on_gpu(bad);
    const Tensor src = on_gpu(whole(count));
    const std::string rest = ": index must be in [-50, 50) for dimension 0 of shape [50], got -51";

    scatter_(x, 0, index, src);
    EXPECT_TRUE(reports("scatter_" + rest));
    scatter_(x, 0, index, 9);
    EXPECT_TRUE(reports("scatter_" + rest));
    scatter_(x, 0, index, 9, {.reduce = ScatterReduce::kMultiply});
    EXPECT_TRUE(reports("scatter" + rest));
    scatter_add_(x, 0, index, src);
    EXPECT_TRUE(reports("scatter_add_" + rest));
    index_add_(x, 0, index, src, {.alpha = 0});
    EXPECT_TRUE(reports("index_add_" + rest));
    index_select(x, 0, index);
    EXPECT_TRUE(reports("index_select" + rest));
    EXPECT_TRUE(is_identical(x, start));
    EXPECT_TRUE(
        is_identical(index_add_(x, 0, on_gpu(good), src), index_add(start, 0, good, whole(count))));
  }
}

TEST(BadIndexOnGpu, DoesNotStopACallThatIsQueuedBehindIt) {
  const Tensor x = on_gpu(tensor({1.F, 2.F}));
  const Tensor bad = on_gpu(tensor({INT64_MIN, INT64_MAX}));
  const Tensor good = on_gpu(tensor({1}));
  scatter_(x, 0, bad, 5);
  scatter_(x, 0, good, 7);
  EXPECT_TRUE(reports("index must be in [-2, 2)"));
  EXPECT_TRUE(has_elements(x, {1, 7}));
}

TEST(AddOnGpu, RefusesMorePositionsThanItCanNumber) {
  constexpr std::int64_t kCount = std::int64_t{1} << 31;
  EXPECT_TRUE(throws(
      [&] {
        index_add(on_gpu(tensor({0.F})), 0, expand(on_gpu(tensor(0)), kCount),
                  expand(on_gpu(tensor(1.F)), kCount));
      },
      "index_add: an index of shape [2147483648] into 1 rows is too large"));
}

}  // namespace
}  // namespace tessera::harness
