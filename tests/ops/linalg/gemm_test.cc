// The engine's paths, block edges and tails. Elements are small integers, so every sum is exact in
// any order, and a result must equal the plain loop's.

#include "tessera/ops/linalg/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/threads.h"
#include "tessera/ops/linalg/gemm/batch.h"
#include "tessera/ops/linalg/gemm/pairs.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using internal::BatchAxis;
using internal::Gemm;
using internal::StridedMatrix;

struct Shape {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

StridedMatrix matrix_of(const Tensor& tensor) {
  return {.data = tensor.data_ptr(),
          .dtype = tensor.dtype(),
          .row_stride = tensor.size(-2) == 1 ? 0 : tensor.stride(-2),
          .col_stride = tensor.size(-1) == 1 ? 0 : tensor.stride(-1)};
}

Gemm product_of(const Tensor& a, const Tensor& b, const Tensor& c) {
  return {.m = c.size(-2),
          .n = c.size(-1),
          .k = a.size(-1),
          .a = matrix_of(a),
          .b = matrix_of(b),
          .c = matrix_of(c)};
}

class Cases {
 public:
  std::int64_t up_to(std::int64_t high) { return 1 + static_cast<std::int64_t>(random_() % high); }

  Tensor integers(IntList sizes, DType dtype, Layout layout) {
    std::vector<std::int8_t> elements(count(sizes));
    for (std::int8_t& element : elements) element = static_cast<std::int8_t>(up_to(7) - 4);
    const Tensor flat = tensor(elements, {.dtype = dtype});
    return with_layout(from_blob(flat.data_ptr(), sizes, {.dtype = dtype}), layout);
  }

  Layout layout() {
    constexpr std::array kLayouts = {Layout::kContiguous, Layout::kTransposed, Layout::kTransposed,
                                     Layout::kPaddedRows, Layout::kGaps};
    return kLayouts.at(random_() % kLayouts.size());
  }

  // Checks c = 2 * addend - 3 * a @ b, with a drawn kind of addend.
  void check(Shape shape, DType dtype, DType result, std::array<Layout, 3> layouts) {
    const auto [m, n, k] = shape;
    const Tensor a = integers({m, k}, dtype, layouts[0]);
    const Tensor b = integers({k, n}, dtype, layouts[1]);
    const Tensor c = integers({m, n}, result, layouts[2]);
    const std::array addends = {Tensor(), c, integers({1, n}, dtype, layout()),
                                integers({m, 1}, dtype, layout()),
                                integers({m, n}, dtype, layout())};
    const Tensor& addend = addends.at(random_() % addends.size());

    std::vector<std::int32_t> sums = plain_product(shape, a, b);
    const Array start =
        addend.defined() ? Array(addend).broadcast_to({m, n}) : Array({m, n}, dtype);
    Array expected({m, n}, result);
    for (std::int64_t i = 0; i < m * n; ++i) expected[i] = 2 * start[i] - 3 * sums[i];
    expected = expected.cast(result);

    for_each_instruction_set([&] {
      const Tensor out = replicate(c);
      Gemm product = product_of(a, b, out);
      if (addend.defined()) product.addend = matrix_of(addend.is_same(c) ? out : addend);
      product.alpha = -3;
      product.beta = 2;
      gemm(product);
      EXPECT_TRUE(is_close(out, expected, kExact)) << internal::concat(
          dtype, " ", a.sizes(), a.strides(), " @ ", b.sizes(), b.strides(), " to ", c.strides());
    });
  }

 private:
  static std::int64_t count(IntList sizes) {
    std::int64_t product = 1;
    for (const std::int64_t size : sizes) product *= size;
    return product;
  }

  static std::vector<std::int32_t> plain_product(Shape shape, const Tensor& a, const Tensor& b) {
    const auto [m, n, k] = shape;
    const auto left = a.to_vector<std::int32_t>();
    const auto right = b.to_vector<std::int32_t>();
    std::vector<std::int32_t> sums(m * n);
    for (std::int64_t i = 0; i < m; ++i) {
      for (std::int64_t p = 0; p < k; ++p) {
        for (std::int64_t j = 0; j < n; ++j) sums[i * n + j] += left[i * k + p] * right[p * n + j];
      }
    }
    return sums;
  }

  std::mt19937_64 random_{7};  // NOLINT(bugprone-random-generator-seed): the same cases every run
};

TEST(Gemm, EveryTileAndTail) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64}) {
    for (std::int64_t n = 1; n <= 81; ++n) {
      for (const Layout b : {Layout::kPaddedRows, Layout::kTransposed}) {
        cases.check({.m = cases.up_to(13), .n = n, .k = cases.up_to(150)}, dtype, dtype,
                    {Layout::kPaddedRows, b, Layout::kPaddedRows});
      }
    }
  }
}

// Columns that start at every place in a cache line, and are long enough to be read line by line.
TEST(Gemm, LongColumnsOfAnyAlignment) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (std::int64_t k = 255; k <= 289; k += 2) {
      cases.check({.m = cases.up_to(4), .n = 17, .k = k}, dtype, dtype,
                  {Layout::kContiguous, Layout::kTransposed, Layout::kContiguous});
    }
  }
  // These are also too many for the cache.
  cases.check({.m = 1, .n = 2001, .k = 333}, DType::kFloat32, DType::kFloat32,
              {Layout::kContiguous, Layout::kTransposed, Layout::kContiguous});
}

// Enough rows that the product is not turned, with a last strip that is whole or not.
TEST(Gemm, RaggedEdgesOfWholeStrips) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (std::int64_t n = 9; n <= 130; n += 3) {
      cases.check({.m = 17 + cases.up_to(7), .n = n, .k = 16 + cases.up_to(9)}, dtype, dtype,
                  {Layout::kContiguous, Layout::kContiguous, Layout::kPaddedRows});
    }
  }
}

// Rows of `c` that touch, into which a whole vector may spill, and rows that do not.
TEST(Gemm, TallProductsOfFewColumns) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (std::int64_t n = 1; n <= 66; n += 1 + n / 10) {
      for (const std::int64_t most_terms : {4, 16, 100}) {
        const Layout a = cases.up_to(2) == 1 ? Layout::kContiguous : cases.layout();
        const Layout c = cases.up_to(3) == 1 ? Layout::kPaddedRows : Layout::kContiguous;
        cases.check({.m = 40 + cases.up_to(200), .n = n, .k = cases.up_to(most_terms)}, dtype,
                    dtype, {a, cases.layout(), c});
      }
    }
  }
}

TEST(Gemm, ATallProductSpillsNothingPastItsLastRow) {
  constexpr std::int64_t kSpare = 16;
  for_each_instruction_set([&] {
    for (std::int64_t m = 24; m <= 48; ++m) {
      for (const std::int64_t n : {2, 3, 9}) {
        const Tensor memory = uniform({m * n + kSpare}, 7, 7).make();
        gemm(product_of(uniform({m, 2}).make(), uniform({2, n}).make(),
                        from_blob(memory.data_ptr(), {m, n}, memory.options())));
        EXPECT_EQ(
            std::count(memory.data<float>() + m * n, memory.data<float>() + memory.numel(), 7.F),
            kSpare);
      }
    }
  });
}

// The last vector of such a row reaches into the rows after it.
TEST(Gemm, ShortRowsTimesAVectorIgnoreTheirNeighbours) {
  constexpr std::int64_t kRows = 45;
  constexpr std::int64_t kSpoiled = 22;
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (std::int64_t k = 3; k <= 19; ++k) {
      cases.check({.m = kRows, .n = 1, .k = k}, dtype, dtype, {});
      const Tensor a = computed({kRows, k}, [](IntList at) -> Real {
                         return at[0] == kSpoiled ? std::numeric_limits<Real>::infinity() : 1;
                       }).make(dtype);
      const Array expected = generate({kRows, 1}, dtype, [&](IntList at) -> Real {
        return at[0] == kSpoiled ? std::numeric_limits<Real>::infinity() : k;
      });
      for_each_instruction_set([&] {
        const Tensor c = uniform({kRows, 1}).make(dtype);
        gemm(product_of(a, uniform({k, 1}, 1, 1).make(dtype), c));
        EXPECT_TRUE(is_close(c, expected, kExact)) << k;
      });
    }
  }
}

TEST(Gemm, AnyStridesAndDTypes) {
  Cases cases;
  for (const DType dtype : (kNumeric - DType::kUInt8).to_vector()) {
    for (int i = 0; i < 40; ++i) {
      const auto size = [&] { return cases.up_to(cases.up_to(2) == 1 ? 5 : 90); };
      const DType result = i % 2 == 0 ? dtype : internal::compute_dtype(dtype);
      cases.check({.m = size(), .n = size(), .k = size() - 1}, dtype, result,
                  {cases.layout(), cases.layout(), cases.layout()});
    }
  }
}

// Few rows or few terms, with rows of every length up to more than one block.
TEST(Gemm, ThinProducts) {
  Cases cases;
  for (const DType dtype : kFloating.to_vector()) {
    for (int i = 0; i < 48; ++i) {
      const std::int64_t n = 120 + cases.up_to(i % 8 == 0 ? 4200 : 300);
      const Shape shape = i % 3 == 0 ? Shape{cases.up_to(n > 500 ? 5 : 140), n, cases.up_to(7)}
                                     : Shape{cases.up_to(i % 3 == 1 ? 4 : 17), n, cases.up_to(120)};
      const Layout b = i % 4 == 3 ? cases.layout() : Layout::kPaddedRows;
      cases.check(shape, dtype, i % 5 == 0 ? internal::compute_dtype(dtype) : dtype,
                  {cases.layout(), b, i % 2 == 0 ? cases.layout() : Layout::kPaddedRows});
    }
  }
}

TEST(Gemm, ALongVectorTimesAFewInterleavedColumns) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kBFloat16, DType::kInt32}) {
    for (std::int64_t few = 2; few <= 5; ++few) {
      for (const std::int64_t k : {256, 1031, 9001}) {
        const DType result = internal::compute_dtype(dtype);
        cases.check({.m = 1, .n = few, .k = k}, dtype, result,
                    {cases.layout(), Layout::kContiguous, cases.layout()});
        cases.check({.m = few, .n = 1, .k = k}, dtype, result,
                    {Layout::kTransposed, cases.layout(), cases.layout()});
      }
    }
  }
}

// A column of `b` is one number and zeros, and `a` is ones.
TEST(Gemm, WidensEvery16BitFloatExactly) {
  constexpr std::int64_t kCount = 1 << 16;
  constexpr std::int64_t kDepth = 9;
  std::vector<std::uint16_t> bits(kDepth * kCount);
  std::iota(bits.begin(), bits.begin() + kCount, 0);
  for (const DType dtype : k16BitFloats.to_vector()) {
    const Tensor b = from_blob(bits.data(), {kDepth, kCount}, {.dtype = dtype});
    const Array expected(from_blob(bits.data(), {1, kCount}, {.dtype = dtype}));
    for_each_instruction_set([&] {
      const Tensor c = uniform({1, kCount}, 0, 0).make();
      gemm(product_of(uniform({1, kDepth}, 1, 1).make(), b, c));
      EXPECT_TRUE(is_close(c, expected, kExact));
    });
  }
}

TEST(Gemm, AcrossCacheBlocksAndRuns) {
  Cases cases;
  for (const Shape shape : {Shape{55, 531, 290}, Shape{790, 21, 270}, Shape{3, 1100, 600},
                            Shape{1, 1, 70001}, Shape{7, 9, 20000}, Shape{130, 131, 4100}}) {
    for (const Layout a : {Layout::kContiguous, Layout::kTransposed}) {
      for (const Layout b : {Layout::kContiguous, Layout::kTransposed}) {
        constexpr std::array kDTypes = {DType::kFloat32, DType::kFloat64, DType::kFloat16};
        const DType dtype = kDTypes.at(cases.up_to(3) - 1);
        cases.check(shape, dtype, dtype, {a, b, cases.layout()});
      }
    }
  }
}

TEST(Gemm, LeavesTheMemoryAroundTheResultAlone) {
  Cases cases;
  for_each_instruction_set([&] {
    for (std::int64_t n = 1; n <= 70; ++n) {
      for (const auto [m, cols, k] :
           {Shape{7, n, 40}, Shape{2, 256 + n, 9}, Shape{7, 256 + n, 2}}) {
        const Tensor c = with_layout(uniform({m, cols}, 0, 0).make(), Layout::kPaddedRows);
        const Tensor before = replicate(c);
        gemm(product_of(uniform({m, k}, 0, 0).make(),
                        with_layout(uniform({k, cols}, 0, 4).make(), cases.layout()), c));
        EXPECT_TRUE(memory_of(c) == memory_of(before)) << cols;
      }
    }
  });
}

TEST(Gemm, SumsAlongBatchAxesWithoutAStrideInTheResult) {
  Cases cases;
  for (const Ints& sum_sizes : {Ints{3, 5}, Ints{700, 3}, Ints{3, 4500}}) {
    const std::int64_t count = sum_sizes[0];
    const std::int64_t k = sum_sizes[1];
    const Tensor a = cases.integers({2, count, 4, k}, DType::kFloat32, Layout::kPaddedRows);
    const Tensor b = cases.integers({count, k, 3}, DType::kFloat32, Layout::kTransposed);
    const Tensor c = cases.integers({2, 4, 3}, DType::kFloat32, Layout::kContiguous);
    const Array left(a);
    const Array right(b);
    const Array expected = generate(c.sizes(), c.dtype(), [&](IntList at) {
      Real sum = 0;
      for_each_index(sum_sizes, [&](IntList inner) {
        sum += left(at[0], inner[0], at[1], inner[1]) * right(inner[0], inner[1], at[2]);
      });
      return sum;
    });
    const std::array axes = {BatchAxis{.size = 2, .a = a.stride(0), .c = c.stride(0)},
                             BatchAxis{.size = count, .a = a.stride(1), .b = b.stride(0)}};
    gemm_batched(product_of(a, b, c), axes.data(), axes.size());
    EXPECT_TRUE(is_close(c, expected, kExact)) << count << " by " << k;
  }
}

// Enough columns for the dot kernel to fetch ahead, and enough rows for each thread's share to be
// cut.
TEST(Gemm, LargeOperandsOfThinProducts) {
  Cases cases;
  for (const Shape shape : {Shape{2, 37, 2500}, Shape{4, 1103, 515}, Shape{11, 701, 1030},
                            Shape{33, 2100, 270}, Shape{2100, 35, 270}}) {
    for (const Layout b : {Layout::kContiguous, Layout::kTransposed}) {
      cases.check(shape, DType::kFloat32, DType::kFloat32,
                  {Layout::kContiguous, b, Layout::kContiguous});
    }
  }
}

// Panels that the first strip packs, ragged ones, and the blocks of a `b` that outgrows the caches.
TEST(Gemm, FewRowsTakeAWideOperandByPanels) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const std::int64_t m : {7, 10, 13, 32, 128}) {
      cases.check({.m = m, .n = 250 + cases.up_to(200), .k = 40 + cases.up_to(300)}, dtype, dtype,
                  {Layout::kPaddedRows, Layout::kPaddedRows, cases.layout()});
    }
  }
  cases.check({.m = 8, .n = 1100, .k = 1000}, DType::kFloat64, DType::kFloat64,
              {Layout::kContiguous, Layout::kContiguous, Layout::kContiguous});
}

// Two vectors of columns, whole or not, and depths that are no multiple of a cache line.
TEST(Gemm, LongRowsTimesFewColumns) {
  Cases cases;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const std::int64_t bytes : {120, 128}) {
      for (const std::int64_t k : {65, 256, 777}) {
        cases.check({.m = 100 + cases.up_to(16), .n = bytes / size_of(dtype), .k = k}, dtype, dtype,
                    {Layout::kPaddedRows, Layout::kGaps, Layout::kPaddedRows});
      }
    }
  }
}

// One tile of rows, and columns that lie end to end, several in a page.
TEST(Gemm, ShortColumnsOfALargeOperand) {
  const ThreadLimitGuard one_thread(1);  // whose share is then too large for its cache
  Cases cases;
  for (const DType dtype : kFloating.to_vector()) {
    for (const std::int64_t m : {1, 3}) {
      const std::int64_t k = 1100 / size_of(dtype);
      cases.check({m, 2003, k}, dtype, dtype,
                  {Layout::kContiguous, Layout::kTransposed, Layout::kContiguous});
    }
  }
}

// Every second call takes the stretches of `b` backwards.
TEST(Gemm, RepeatsWithTheSameBitsOnWeightsThatOutgrowTheCache) {
  const Tensor a = uniform({2, 300}).make();
  const Tensor b = with_layout(uniform({300, 1701}).make(), Layout::kTransposed);
  const auto multiply = [&](int threads) {
    const ThreadLimitGuard limit(threads);
    Tensor c = uniform({2, 1701}).make();
    Gemm product = product_of(a, b, c);
    product.addend = product.c;  // so a stretch that is taken twice shows too
    product.beta = 1;
    gemm(product);
    return c;
  };
  for_each_instruction_set([&] {
    const Tensor first = multiply(1);
    for (const int threads : {1, 1, 2, 2}) EXPECT_TRUE(is_identical(multiply(threads), first));
  });
}

// Each kernel, a staged result, and pairs whose plans differ or whose sums have several runs.
TEST(Gemm, TwoProductsTogetherHaveTheBitsOfTwoCalls) {
  const int usual = get_num_threads();
  for (const auto [m, n, k, next_k] : {std::array<std::int64_t, 4>{1, 1030, 130, 260},
                                       {32, 1700, 70, 270},
                                       {9, 300, 3, 5},
                                       {100, 131, 67, 33},
                                       {33, 270, 2, 300},
                                       {5, 7, 0, 9},
                                       {33, 270, 300, 0},
                                       {2, 3, 9, 20000}}) {
    for (const DType dtype : kFloating.to_vector()) {
      for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
        const Tensor a = uniform({m, k}).make(dtype, 1);
        const Tensor b = with_layout(uniform({k, n}).make(dtype, 2), layout);
        const Tensor next_a = uniform({m, next_k}).make(dtype, 3);
        const Tensor next_b = with_layout(uniform({next_k, n}).make(dtype, 4), layout);
        const Tensor bias = uniform({1, n}).make(dtype, 5);
        const auto result_of = [&](void (*multiply)(const Gemm&, const Gemm&)) {
          Tensor c = uniform({a.size(0), b.size(1)}).make(internal::compute_dtype(dtype));
          Gemm first = product_of(a, b, c);
          Gemm second = product_of(next_a, next_b, c);
          first.addend = matrix_of(bias);
          second.addend = second.c;
          multiply(first, second);
          return c;
        };
        for_each_instruction_set([&] {
          const Tensor expected = result_of([](const Gemm& first, const Gemm& second) {
            gemm(first);
            gemm(second);
          });
          for (const int threads : {1, 3}) {
            set_num_threads(threads);
            EXPECT_TRUE(is_identical(result_of(internal::gemm_of_two), expected))
                << internal::concat(dtype, " ", a.sizes(), " and ", next_b.sizes(), ", ", threads);
          }
          set_num_threads(usual);
        });
      }
    }
  }
}

// Packed blocks follow each other along the batch, which a thread takes a stretch at a time.
TEST(Gemm, BatchesOfSeveralBlocks) {
  Cases cases;
  for (const std::int64_t count : {2, 3, 9}) {
    const Tensor a = cases.integers({count, 50, 261}, DType::kFloat32, Layout::kTransposed);
    const Tensor b = cases.integers({count, 261, 270}, DType::kFloat32, Layout::kTransposed);
    const Tensor c = cases.integers({count, 50, 270}, DType::kFloat32, Layout::kContiguous);
    const Tensor expected = replicate(c);
    const BatchAxis axis = {.size = count, .a = a.stride(0), .b = b.stride(0), .c = c.stride(0)};
    for (std::int64_t i = 0; i < count; ++i) {
      gemm(internal::matrix_product::at_position(product_of(a, b, expected), axis, i));
    }
    gemm_batched(product_of(a, b, c), &axis, 1);
    EXPECT_TRUE(is_identical(c, expected)) << count;
  }
}

// Where the processor has a fast instruction for pairs of bfloat16, AVX-512 uses it. The other
// instruction sets emulate it.
class GemmByPairs : public ::testing::Test {
 protected:
  void SetUp() override { internal::matrix_product::set_emulates_pairs(true); }
  void TearDown() override { internal::matrix_product::set_emulates_pairs(false); }

  // The last element of a product in which only the last row of `a` and column of `b` are not zero.
  static float last_sum(const std::vector<float>& row, const std::vector<float>& column,
                        Layout layout) {
    const auto k = std::ssize(row);
    const auto operand = [&](const std::vector<float>& last) {
      std::vector<float> elements((kSide - 1) * k);
      elements.insert(elements.end(), last.begin(), last.end());
      const Tensor flat = tensor(elements, {.dtype = DType::kBFloat16});
      return with_layout(from_blob(flat.data_ptr(), {kSide, k}, {.dtype = flat.dtype()}), layout);
    };
    const Tensor a = operand(row);
    const Tensor b = operand(column);
    const Tensor c = uniform({kSide, kSide}).make(DType::kFloat32);
    gemm(Gemm{kSide, kSide, k, matrix_of(a), matrix_of(b).transposed(), matrix_of(c)});
    return c.to_vector<float>().back();
  }

  static constexpr std::int64_t kSide = 67;
};

TEST_F(GemmByPairs, EveryTailAndLayout) {
  Cases cases;
  for (std::int64_t n = 48; n <= 113; ++n) {
    const Shape shape = {47 + cases.up_to(13), n, 6 + cases.up_to(70)};
    cases.check(shape, DType::kBFloat16, n % 2 == 0 ? DType::kBFloat16 : DType::kFloat32,
                {cases.layout(), cases.layout(), cases.layout()});
  }
  for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
    cases.check({101, 531, 517}, DType::kBFloat16, DType::kFloat32, {layout, layout, layout});
  }
}

// In order, 2^24 + 1 + 2 rounds to 2^24 + 2. The instruction takes the later term of a pair first,
// and gets 2^24 + 4.
TEST_F(GemmByPairs, IsTakenWhenEmulated) {
  const std::vector<float> ones(8, 1);
  for_each_instruction_set([&] {
    if (internal::instruction_set() == internal::InstructionSet::kAvx512) return;
    EXPECT_EQ(last_sum({0x1p24F, 0, 1, 2, 0, 0, 0, 0}, ones, Layout::kContiguous), 0x1p24F + 4);
  });
}

TEST_F(GemmByPairs, KeepsSubnormalFactorsAndSums) {
  const auto one_term = [](float x) { return std::vector<float>{0, 0, 0, 0, 0, 0, 0, 0, x}; };
  for_each_instruction_set([&] {
    for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
      EXPECT_EQ(last_sum(one_term(0x1p-130F), one_term(0x1p120F), layout), 0x1p-10F);
      EXPECT_EQ(last_sum(one_term(0x1p120F), one_term(-0x1p-130F), layout), -0x1p-10F);
      // (1 + e)^2 - (1 + 2e) = e^2, at the least scale that the instruction gets, and just below.
      for (const float s : {0x1p-56F, 0x1p-57F}) {
        const float x = (1 + 0x1p-7F) * s;
        EXPECT_EQ(
            last_sum({x, -s, 0, 0, 0, 0, 0, 0}, {x, (1 + 0x1p-6F) * s, 0, 0, 0, 0, 0, 0}, layout),
            0x1p-14F * s * s);
      }
    }
  });
}

TEST(Gemm, GivesTheSameBitsAtAnyThreadCount) {
  const int threads = get_num_threads();
  for (const auto [m, n, k] :
       {Shape{150, 170, 300}, Shape{5, 1203, 301}, Shape{1203, 3, 301}, Shape{2, 700, 2100},
        Shape{600, 501, 3}, Shape{1600, 70, 300}, Shape{1210, 1601, 60}, Shape{3, 2, 90000}}) {
    const Tensor a = uniform({m, k}).make(DType::kFloat32, 1);
    for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
      const Tensor b = with_layout(uniform({k, n}).make(DType::kFloat32, 2), layout);
      const auto product_with = [&](int count) {
        set_num_threads(count);
        Tensor c = uniform({m, n}).make();
        gemm(product_of(a, b, c));
        return c;
      };
      const Tensor expected = product_with(1);
      for (const int count : {2, 3, 7}) EXPECT_TRUE(is_identical(product_with(count), expected));
    }
  }
  set_num_threads(threads);
}

}  // namespace
}  // namespace tessera::harness
