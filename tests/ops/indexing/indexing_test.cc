// Expanded indices, which the records cannot make, and each of scatter_add's ways to add.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/threads.h"
#include "tessera/ops/add.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/scatter_add.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/indexing/reference.h"

namespace tessera::harness {
namespace {

// `count` rows of `width` elements, that go to or come from a table of `table_rows`.
struct Case {
  std::int64_t table_rows;
  std::int64_t count;
  std::int64_t width;
  bool whole_rows = true;
  std::int64_t distinct = table_rows;  // fewer make more indices collide
};

Tensor index_for(const Case& c) {
  const Tensor index = indices({c.count, c.whole_rows ? 1 : c.width}, c.distinct).make();
  return expand(index, {c.count, c.width});
}

std::string describe(const Case& c, DType dtype) {
  return internal::concat(dtype, ": ", c.count, " by ", c.width, " into ", c.table_rows);
}

void check_scatter_add(const Case& c, DType dtype, Layout layout = Layout::kContiguous) {
  const Tensor table = uniform({c.table_rows, c.width}).make(dtype, 1);
  const Tensor src = with_layout(uniform({c.count, c.width}).make(dtype, 2), layout);
  const Tensor index = index_for(c);
  const Array expected = plain_scatter_add(Array(table), 0, Array(index), Array(src)).cast(dtype);
  const Tolerance tolerance = is_floating_point(dtype) ? Tolerance{.absolute = 4} : kExact;
  for_each_instruction_set([&] {
    const Tensor result = scatter_add_(with_layout(table, layout), 0, index, src);
    EXPECT_TRUE(is_close(result, expected, tolerance)) << describe(c, dtype);
  });
}

// One for each way to add, and for each way that it is shared out.
constexpr Case kLargeCases[] = {
    {.table_rows = 9, .count = 40, .width = 2500},
    {.table_rows = 1500, .count = 1100, .width = 37},
    {.table_rows = 5, .count = 1500, .width = 45, .distinct = 2},
    {.table_rows = 3, .count = 70, .width = 2100},
    {.table_rows = 7, .count = 9000, .width = 5},
    {.table_rows = 20, .count = 50000, .width = 1, .distinct = 1},
    {.table_rows = 30, .count = 1100, .width = 70, .whole_rows = false},
    {.table_rows = 20000, .count = 1100, .width = 2, .whole_rows = false},
    {.table_rows = 40, .count = 9, .width = 700, .whole_rows = false, .distinct = 4},
    {.table_rows = 50000, .count = 20000, .width = 1},
    {.table_rows = 3000, .count = 1100, .width = 7},
};

TEST(Gather, MovesRowsOfEveryLength) {
  for (const DType dtype : {DType::kBool, DType::kFloat16, DType::kFloat32, DType::kInt64}) {
    for (std::int64_t width = 1; width <= 135; width += width < 20 ? 1 : 23) {
      const Tensor table = with_layout(uniform({5, width}).make(dtype), Layout::kPaddedRows);
      const Tensor index = index_for({.table_rows = 5, .count = 7, .width = width});
      const Array expected = plain_gather(Array(table), 0, Array(index));
      for_each_instruction_set(
          [&] { EXPECT_TRUE(is_close(gather(table, 0, index), expected, kExact)) << width; });
    }
  }
}

TEST(Gather, ReadsALargeTableStripByStrip) {
  const Tensor table = uniform({40, 900}).make(DType::kFloat64);
  const Tensor index =
      index_for({.table_rows = 40, .count = 330, .width = 900, .whole_rows = false});
  EXPECT_TRUE(
      is_close(gather(table, 0, index), plain_gather(Array(table), 0, Array(index)), kExact));
}

// The first and the last strip of each are of different widths. Few rows are read where they lie.
TEST(Gather, TakesRowsOfATableThatLiesInColumns) {
  for (const Case& c : {Case{.table_rows = 15, .count = 200, .width = 700},
                        Case{.table_rows = 600, .count = 150, .width = 75},
                        Case{.table_rows = 600, .count = 5, .width = 75}}) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat32, DType::kInt64}) {
      const Tensor table =
          with_layout(uniform({c.table_rows, c.width}, -99, 99).make(dtype), Layout::kTransposed);
      const Tensor index = index_for(c);
      const Array expected = plain_gather(Array(table), 0, Array(index));
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(gather(table, 0, index), expected, kExact)) << describe(c, dtype);
      });
      index.data<std::int64_t>()[c.count - 1] = c.table_rows;
      EXPECT_THROW(gather(table, 0, index), Error) << describe(c, dtype);
    }
  }
}

TEST(Gather, WritesALargeResultAroundTheCache) {
  for (const std::int64_t width : {256, 1024}) {  // in the order of the index, and of the table
    const std::int64_t count = internal::kStreamingBytes / width / 8;
    const Tensor table = uniform({3, width}).make(DType::kFloat64);
    const Tensor picks = indices({count, 1}, 3).make();
    for_each_instruction_set([&] {
      const Tensor result = gather(table, 0, expand(picks, {count, width}));
      for (std::int64_t row = 0; row < count; ++row) {
        const double* const expected =
            table.data<double>() + picks.data<std::int64_t>()[row] * width;
        ASSERT_TRUE(std::equal(expected, expected + width, result.data<double>() + row * width));
      }
    });
  }
}

// Such rows are taken in the order of the table.
TEST(Gather, TakesManyLongRows) {
  for (const auto& [table_rows, width] : {std::pair{40, 1024}, {900, 1031}}) {
    const Tensor table = uniform({table_rows, width}).make(DType::kFloat64);
    const Tensor picks = indices({1100, 1}, table_rows).make();
    const Tensor index = expand(picks, {1100, width});
    const Array expected = plain_gather(Array(table), 0, Array(index));
    for_each_instruction_set(
        [&] { EXPECT_TRUE(is_close(gather(table, 0, index), expected, kExact)); });
    picks.data<std::int64_t>()[1099] = table_rows;
    EXPECT_THROW(gather(table, 0, index), Error);
  }
}

TEST(Gather, AddsTheGradientsOfSeveralUses) {
  const Tensor x = tensor({{1.F, 2.F}, {3.F, 4.F}, {5.F, 6.F}}).requires_grad_();
  const Tensor rows = expand(tensor({{2}, {-1}, {0}}), {3, 2});
  (sum(gather(x, 0, rows)) + sum(gather(x, 1, tensor({{1}, {0}})))).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{1, 2}, {1, 0}, {2, 2}}));
}

TEST(ScatterAdd, AddsRowsOfEveryLength) {
  for (const DType dtype : kAllDTypes.to_vector()) {
    for (const std::int64_t width : {2, 7, 16, 31, 127}) {
      check_scatter_add({.table_rows = 4, .count = 11, .width = width}, dtype, Layout::kPaddedRows);
    }
  }
}

TEST(ScatterAdd, AddsLargeInputsInEveryWay) {
  for (const Case& c : kLargeCases) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kBFloat16, DType::kInt16}) {
      check_scatter_add(c, dtype);
    }
    check_scatter_add(c, DType::kFloat32, Layout::kTransposed);
  }
}

TEST(ScatterAdd, AddsRowsOfSeveralPlanesAndFromAnExpandedSource) {
  const Tensor table = uniform({9, 3, 40}).make();
  const Tensor index = expand(indices({9, 1100, 1}, 3).make(), {9, 1100, 40});
  const Tensor src = expand(uniform({9, 1100, 1}).make(), {9, 1100, 40});
  EXPECT_TRUE(is_close(scatter_add(table, 1, index, src),
                       plain_scatter_add(Array(table), 1, Array(index), Array(src)),
                       {.absolute = 4}));
}

TEST(Scatter, WritesAndAddsWholeSlicesBetweenAnyTwoLayouts) {
  const Tensor table = uniform({5, 3, 9, 11}).make(DType::kFloat32, 1);
  const Tensor src = uniform({4, 3, 9, 11}).make(DType::kFloat32, 2);
  const Tensor index = expand(tensor({{{{3}}}, {{{0}}}, {{{3}}}, {{{4}}}}), src.sizes());
  const Array sums = plain_scatter_add(Array(table), 0, Array(index), Array(src));
  const Tensor written = scatter(table, 0, index, src);
  const auto layouts = {Layout::kContiguous, Layout::kTransposed, Layout::kChannelsLast};
  for (const Layout to : layouts) {
    for (const Layout from : layouts) {
      const Tensor values = with_layout(src, from);
      EXPECT_TRUE(is_identical(scatter_(with_layout(table, to), 0, index, values), written));
      EXPECT_TRUE(
          is_close(scatter_add_(with_layout(table, to), 0, index, values), sums, {.absolute = 4}));
    }
  }
}

TEST(Gather, TakesWholeSlicesOfATableInAnyLayout) {
  const Tensor table = uniform({3, 20, 9, 11}).make();
  for (const std::int64_t dim : {0, 2, 3}) {
    Ints sizes = {1, 1, 1, 1};
    sizes[dim] = table.size(dim);
    const Tensor index = expand(indices(sizes, table.size(dim)).make(), table.sizes());
    const Array expected = plain_gather(Array(table), dim, Array(index));
    for (const Layout layout : {Layout::kTransposed, Layout::kChannelsLast}) {
      EXPECT_TRUE(is_close(gather(with_layout(table, layout), dim, index), expected, kExact));
    }
  }
}

TEST(ScatterAdd, AddsSmallPlanesOfSixteenBitFloatsInFloat32) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (const std::int64_t count : {3, 20}) {
      const Tensor table = uniform({30, 5, 16}).make(dtype, 1);
      const Tensor index = indices({30, 5, count}, 4).make();
      const Tensor src = with_layout(uniform({30, 5, count}).make(dtype, 2), Layout::kChannelsLast);
      const Array expected =
          plain_scatter_add(Array(table), 2, Array(index), Array(src)).cast(dtype);
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(scatter_add(table, 2, index, src), expected, {.absolute = 4}));
      });
    }
  }
}

// Whole numbers, whose sums are exact in float32 but not in 16 bits.
TEST(ScatterAdd, RoundsShortColumnsOfSixteenBitFloatsOnce) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    const auto whole = [&](IntList sizes) {
      return Array(uniform(sizes, -2000, 2000).make(DType::kInt16)).cast(dtype).to_tensor();
    };
    for (const std::int64_t count : {1, 2, 7, 300}) {
      const Tensor table = whole({4 * count, 301});
      const Tensor index = indices({count, 301}, (count + 3) / 4).make();
      const Tensor src = whole({count, 301});
      const Array expected =
          plain_scatter_add(Array(table), 0, Array(index), Array(src)).cast(dtype);
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(scatter_add(table, 0, index, src), expected, kExact)) << count;
      });
    }
  }
}

TEST(Scatter, FindsABadIndexAtAnyPlaceInALine) {
  const Tensor table = uniform({3, 5}).make();
  const Tensor src = uniform({3, 11}).make();
  for (std::int64_t place = 0; place < src.numel(); ++place) {
    const Tensor index = indices({3, 11}, 5).make();
    index.data<std::int64_t>()[place] = 5;
    EXPECT_TRUE(throws([&] { scatter(table, 1, index, src); }, "got 5")) << place;
    EXPECT_TRUE(throws([&] { scatter_add(table, 1, index, src); }, "got 5")) << place;
  }
}

TEST(ScatterAdd, AnExpandedIndexMayBeNarrowerThanInput) {
  const Tensor table = uniform({2, 32}).make();
  const Tensor index = expand(tensor({{0}, {1}}), {2, 16});
  const Tensor src = uniform({2, 16}).make();
  EXPECT_TRUE(is_close(scatter_add(table, 0, index, src),
                       plain_scatter_add(Array(table), 0, Array(index), Array(src))));
}

TEST(ScatterAdd, GivesTheSameBitsAtAnyThreadCount) {
  const int threads = get_num_threads();
  for (const Case& c : kLargeCases) {
    const Tensor table = uniform({c.table_rows, c.width}).make(DType::kFloat64, 1);
    const Tensor src = uniform({c.count, c.width}).make(DType::kFloat64, 2);
    const Tensor index = index_for(c);
    set_num_threads(1);
    const Tensor expected = scatter_add(table, 0, index, src);
    for (const int count : {2, 7}) {
      set_num_threads(count);
      EXPECT_TRUE(is_identical(scatter_add(table, 0, index, src), expected));
    }
  }
  set_num_threads(threads);
}

TEST(ScatterAdd, LongSumsKeepTheirAccuracy) {
  constexpr std::int64_t kCount = 200000;
  for (const Case& c : {Case{.table_rows = 2, .count = kCount, .width = 1},
                        Case{.table_rows = 2, .count = kCount, .width = 32},
                        Case{.table_rows = 20 * kCount, .count = kCount, .width = 1},
                        Case{.table_rows = 2 * kCount, .count = kCount, .width = 3}}) {
    const Tensor zeros = expand(tensor(0.F), {c.table_rows, c.width});
    const Tensor result = scatter_add(zeros, 0, expand(tensor(0), {kCount, c.width}),
                                      expand(tensor(0.1F), {kCount, c.width}));
    EXPECT_NEAR(result.data<float>()[0], 20000, 0.05) << describe(c, DType::kFloat32);
  }
}

// The other columns are spread out, and the table is long enough to be worth not copying.
TEST(ScatterAdd, ALongSumInOneColumnKeepsItsAccuracy) {
  constexpr std::int64_t kCount = 30000;
  const Tensor index = computed({kCount, 4}, [](IntList at) -> Real {
                         return at[1] == 2 ? 5 : at[0];
                       }).make(DType::kInt64);
  const Tensor result = scatter_add(expand(tensor(0.F), {4 * kCount, 4}), 0, index,
                                    expand(tensor(0.1F), {kCount, 4}));
  EXPECT_NEAR(result.data<float>()[5 * 4 + 2], 3000, 0.005);
  EXPECT_EQ(result.data<float>()[5 * 4 + 3], 0.1F);
}

// A sample of the index has to find it, at whichever places it recurs.
TEST(ScatterAdd, ALongSumAmongShortOnesKeepsItsAccuracy) {
  constexpr std::int64_t kTerms = 1100;
  for (const std::int64_t period : {8, 16, 56}) {
    for (std::int64_t phase = 0; phase < 8; ++phase) {
      const std::int64_t count = kTerms * period;
      const Tensor index = computed({count}, [=](IntList at) -> Real {
                             return at[0] % period == phase ? phase : at[0];
                           }).make(DType::kInt64);
      const Tensor result =
          scatter_add(expand(tensor(0.F), {2 * count}), 0, index, expand(tensor(0.1F), {count}));
      EXPECT_NEAR(result.data<float>()[phase], 110, 2e-5) << period << " " << phase;
    }
  }
}

TEST(ScatterAdd, FindsABadIndexWhicheverWayItAdds) {
  for (const Case& c : kLargeCases) {
    for (const std::int64_t bad : {c.table_rows, std::numeric_limits<std::int64_t>::min()}) {
      const Tensor index = index_for(c);
      index.data<std::int64_t>()[(c.count - 2) * index.stride(0)] = bad;
      const Tensor table = uniform({c.table_rows, c.width}).make();
      const Tensor before = replicate(table);
      const Tensor src = expand(tensor(1.F), index.sizes());
      const std::string message = internal::concat("got ", bad);
      EXPECT_TRUE(throws([&] { gather(table, 0, index); }, message));
      EXPECT_TRUE(throws([&] { scatter_add(table, 0, index, src); }, message));
      EXPECT_TRUE(throws([&] { scatter_add_(table, 0, index, src); }, message));
      EXPECT_TRUE(is_identical(table, before));
    }
  }
}

TEST(ScatterAdd, InPlaceReadsItsArgumentsAsIfCopiedFirst) {
  const Tensor x = tensor({1, 2, 0});
  EXPECT_TRUE(has_elements(scatter_add_(x, 0, x, x), {1, 3, 2}));
}

TEST(ScatterAdd, GivesNoGradientToThePartOfSrcBeyondIndex) {
  const Tensor src = tensor({1.F, 2.F, 3.F}).requires_grad_();
  sum(scatter_add(tensor({0.F, 0.F}), 0, tensor({1, 1}), src)).backward();
  EXPECT_TRUE(has_elements(src.grad(), {1, 1, 0}));
}

// A GPU names whichever it meets first.
TEST(Gather, NamesTheFirstBadIndex) {
  EXPECT_TRUE(throws([] { gather(tensor({1.0, 2.0, 3.0}), 0, tensor({-4, 7})); }, "got -4"));
}

}  // namespace
}  // namespace tessera::harness
