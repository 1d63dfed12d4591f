#include "tessera/ops/cumsum.h"

#include <cstddef>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/threads.h"
#include "tessera/ops/internal/reverse_cumsum.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/draw.h"
#include "tessera/tests/ops/sequence/reference.h"

namespace tessera::harness {
namespace {

void check_scans(const Tensor& x, std::int64_t dim) {
  SCOPED_TRACE(internal::concat(x.dtype(), x.sizes(), " strides ", x.strides(), " along ", dim));
  const Array forward = plain_cumsum(Array(x), dim);
  const Array backward = plain_cumsum(Array(x), dim, /*reverse=*/true);
  const Tolerance tolerance = x.is_floating_point() ? Tolerance{.absolute = 1} : kExact;
  for_each_instruction_set([&] {
    const Tensor result = cumsum(x, dim, {.dtype = x.dtype()});
    EXPECT_TRUE(is_close(result, forward, tolerance));
    EXPECT_TRUE(is_close(internal::reverse_cumsum(x, dim), backward, tolerance));
    EXPECT_TRUE(is_close(cumsum_(replicate(x), dim), forward, tolerance));
    const ThreadLimitGuard one_thread(1);
    EXPECT_TRUE(is_identical(cumsum(x, dim, {.dtype = x.dtype()}), result));
  });
}

TEST(Cumsum, MatchesTheReferenceOnRandomShapes) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const Ints shape = draw.shape(1 + draw.below(4), 40000);
    const DType dtype = draw.one_of({DType::kFloat32, DType::kFloat32, DType::kFloat64,
                                     DType::kBFloat16, DType::kInt64, DType::kInt8});
    check_scans(draw.tensor(uniform(shape), dtype), draw.below(std::ssize(shape)));
  }
}

TEST(Cumsum, MatchesTheReferenceOnLinesThatAreCutIntoSegments) {
  check_scans(uniform({270001}).make(DType::kFloat32), 0);
  check_scans(uniform({90001, 3}).make(DType::kFloat64), 0);
  check_scans(uniform({13001, 21}).make(DType::kInt32), 0);
  check_scans(uniform({8000}).make(DType::kFloat64), 0);
  check_scans(uniform({3, 19500}).make(DType::kFloat64), 1);
  check_scans(uniform({9, 33001}).make(DType::kFloat64), 1);
}

TEST(Cumsum, KeepsItsAccuracyOnLongLines) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const std::int64_t lines : {1, 8}) {
      const std::int64_t length = 400000 / lines;
      const Tensor x = uniform({length, lines}, 0.1, 0.1).make(dtype);
      const Real step = round_to(dtype, 0.1);
      const Array exact =
          generate(x.sizes(), dtype, [&](IntList at) { return (at[0] + 1) * step; });
      EXPECT_TRUE(is_close(cumsum(x, 0), exact, {.relative = 1}));
    }
  }
}

TEST(Cumsum, DoesNotOverflowOnTheWay) {
  EXPECT_TRUE(has_elements(cumsum(tensor({3e38, 3e38, -3e38, -3e38}), 0), {3e38, kInf, 3e38, 0}));
  // The last two of these lie in one segment, whose total overflows.
  const Tensor x = computed({300000}, [](IntList at) {
                     return at[0] == 0 ? -1.5e308 : at[0] >= 299998 ? 1.5e308 : 0;
                   }).make(DType::kFloat64);
  EXPECT_EQ(cumsum(x, 0).data<double>()[299999], 1.5e308);
}

// Each pattern falls on every lane of a vector in turn.
TEST(Cumsum, AFloat64LineKeepsSmallTermsAmongLargeOnesThatCancel) {
  const auto check = [](const std::vector<double>& terms, const std::vector<double>& sums) {
    for (std::size_t start = 0; start < 12; ++start) {
      std::vector<double> x(start, 0);
      std::vector<double> expected = x;
      x.insert(x.end(), terms.begin(), terms.end());
      expected.insert(expected.end(), sums.begin(), sums.end());
      x.resize(32, 0);
      expected.resize(32, sums.back());
      const TensorOptions wide = {.dtype = DType::kFloat64};
      for_each_instruction_set([&] {
        EXPECT_EQ(cumsum(tensor(x, wide), 0).to_vector<double>(), expected) << start;
        const Tensor turned = tensor(std::vector<double>(x.rbegin(), x.rend()), wide);
        EXPECT_EQ(internal::reverse_cumsum(turned, 0).to_vector<double>(),
                  std::vector<double>(expected.rbegin(), expected.rend()))
            << start;
      });
    }
  };
  check({1, 1e100, 1, -1e100, 3}, {1, 1e100, 1e100, 2, 5});
  check({-1.5e308, 1.5e308, 1.5e308, -1.5e308}, {-1.5e308, 0, 1.5e308, 0});
  check({1.5e308, 1.5e308, -1.5e308}, {1.5e308, kInf, kInf});
}

TEST(Cumsum, StaysInfiniteOnceAFloat64SumHasOverflowed) {
  // The later two cancel the earlier ones in the same lanes of any vector.
  const Tensor x = computed({20000}, [](IntList at) {
                     return at[0] < 2 ? 1.5e308 : at[0] == 32 || at[0] == 33 ? -1.5e308 : 0;
                   }).make(DType::kFloat64);
  for_each_instruction_set([&] { EXPECT_EQ(cumsum(x, 0).data<double>()[19999], kInf); });
}

TEST(Cumsum, ConvertsTheElementsFirst) {
  EXPECT_TRUE(has_elements(cumsum(tensor({1.5, 1.5}), 0, {.dtype = DType::kInt32}), {1, 2}));
  EXPECT_TRUE(
      has_elements(cumsum(tensor({2049, -2048}), 0, {.dtype = DType::kFloat16}), {2048, 0}));
  EXPECT_TRUE(throws([] { cumsum_(tensor({1.0}), 0, {.dtype = DType::kFloat64}); },
                     "cumsum_: dtype must be that of input, float32, got float64"));
}

}  // namespace
}  // namespace tessera::harness
