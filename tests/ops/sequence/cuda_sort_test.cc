// Each way in which a GPU sorts and selects. The order is stable, so it must be the CPU's.

#include <cmath>
#include <string>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/argsort.h"
#include "tessera/ops/sort.h"
#include "tessera/ops/topk.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/draw.h"

namespace tessera::harness {
namespace {

// Many ties, both zeros, and the ends of each dtype.
Input awkward(IntList sizes) {
  return uniform(sizes, -120, 120).mapped([](Real x) -> Real {
    if (std::abs(x) > 119) return x * kNaN;
    return std::abs(x) > 115 ? x * kInf : std::abs(x) > 60 ? x : std::trunc(x / 8);
  });
}

std::string description(const Tensor& x, std::int64_t dim) {
  return internal::concat(x.dtype(), x.sizes(), " strides ", x.strides(), " along ", dim);
}

void check_sort(const Tensor& x, std::int64_t dim, bool descending) {
  SCOPED_TRACE(description(x, dim));
  const Tensor y = replicate(x, kCUDA);
  const SortResult expected = sort(x, dim, descending);
  const SortResult actual = sort(y, dim, descending);
  EXPECT_TRUE(is_identical(actual.values, expected.values));
  EXPECT_TRUE(is_identical(actual.indices, expected.indices));
}

void check_topk(const Tensor& x, std::int64_t k, std::int64_t dim, bool largest) {
  SCOPED_TRACE(internal::concat(description(x, dim), " with k = ", k));
  const TopkResult expected = topk(x, k, dim, largest);
  const TopkResult actual = topk(replicate(x, kCUDA), k, dim, largest);
  EXPECT_TRUE(is_identical(actual.values, expected.values));
  EXPECT_TRUE(is_identical(actual.indices, expected.indices));
}

TEST(SortOnGpu, MatchesTheCpuOnRandomShapes) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const Ints shape = draw.shape(1 + draw.below(3), 5000);
    const auto dtype = static_cast<DType>(seed % internal::kNumDTypes);
    const std::int64_t dim = draw.below(std::ssize(shape));
    const Tensor x = draw.tensor(awkward(shape), dtype);
    check_sort(x, dim, draw.below(2) == 0);
    if (dtype != DType::kBool) check_topk(x, 1 + draw.below(shape[dim]), dim, draw.below(2) == 0);
  }
}

TEST(SortOnGpu, MatchesTheCpuOnEitherSideOfTheLongestShortLine) {
  for (const DType dtype : kAllDTypes.to_vector()) {
    check_sort(awkward({4096}).make(dtype), 0, /*descending=*/true);
    check_sort(awkward({4097}).make(dtype), 0, /*descending=*/false);
    check_sort(awkward({4097, 3}).make(dtype), 0, /*descending=*/true);
  }
  const Tensor x = awkward({2, 5000}).make();
  EXPECT_TRUE(is_identical(argsort(replicate(x, kCUDA)), argsort(x)));
}

TEST(TopkOnGpu, MatchesTheCpuOnEitherSideOfWhatFitsInRegisters) {
  for (const DType dtype : {DType::kFloat32, DType::kInt64}) {
    for (const std::int64_t length : {9, 64, 257, 2048}) {
      for (const std::int64_t k : {1, 8, 9}) {
        check_topk(awkward({11, length}).make(dtype), k, 1, /*largest=*/k != 1);
      }
    }
  }
}

TEST(TopkOnGpu, MatchesTheCpuOnLongLines) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16, DType::kFloat64, DType::kInt64}) {
    for (const std::int64_t k : {1, 37, 512, 513, 1024, 1025}) {
      check_topk(awkward({2, 2049}).make(dtype), k, 1, /*largest=*/true);
      check_topk(uniform({9001, 2}, -1e4, 1e4).make(dtype), k, 0, /*largest=*/false);
    }
  }
}

// In a rising line, every element beats all before it, and the pool keeps filling up.
TEST(TopkOnGpu, MatchesTheCpuOnLinesThatBlocksShare) {
  const Ints sizes = {2, 50001};
  for (const Input& input : {awkward(sizes), uniform(sizes), uniform(sizes, 1, 1),
                             computed(sizes, [](IntList at) { return at[1]; })}) {
    check_topk(input.make(), 5, 1, /*largest=*/true);
    check_topk(input.make(DType::kFloat64), 512, 1, /*largest=*/true);
  }
  check_topk(computed({1, 70001}, [](IntList at) { return at[1]; }).make(), 1000, 1,
             /*largest=*/true);
}

TEST(SortOnGpu, RefusesALineThatItsPositionsCannotCount) {
  const Tensor one = tensor({1.0}, {.device = kCUDA});
  const Tensor x = internal::make_alias(one, {std::int64_t{1} << 31}, {0}, 0);
  EXPECT_TRUE(throws([&] { topk(x, 1); }, "input must have fewer than 2^31 elements along dim"));
}

}  // namespace
}  // namespace tessera::harness
