// Random shapes and values for sort, argsort and topk, with many ties and many near ties.

#include "tessera/ops/sort.h"

#include <cmath>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/ops/argsort.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/topk.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/draw.h"
#include "tessera/tests/ops/sequence/reference.h"

namespace tessera::harness {
namespace {

constexpr int kKinds = 7;

Input values_of_kind(std::int64_t kind, IntList shape) {
  const Input even = uniform(shape, -1000, 1000);
  std::int64_t next = 0;
  switch (kind) {
    case 0:
      return even;
    case 1:  // few values
      return even.mapped([](Real x) { return std::trunc(x / 400); });
    case 2:  // keys that differ only in their low bits
      return even.mapped([](Real x) { return 0x1p50L + std::trunc(x * 100); });
    case 3:  // and short runs of those
      return even.mapped([](Real x) { return std::trunc(x) * 0x1p40L + std::fmod(x * 1000, 3); });
    case 4:  // the ends of each dtype
      return even.mapped([](Real x) -> Real {
        return x > 900 ? kNaN : std::abs(x) > 300 ? x * kInf : x;
      });
    case 5:
      return computed(shape, [&](IntList) { return ++next; });
    default:
      return uniform(shape, 1, 1);
  }
}

void check_order(const Tensor& x, std::int64_t dim, bool descending, IntList counts) {
  SCOPED_TRACE(internal::concat(x.dtype(), x.sizes(), " strides ", x.strides(), " along ", dim));
  const std::vector<Array> all = plain_sort(Array(x), dim, descending);
  const Tensor all_values = all[0].to_tensor();
  const Tensor all_indices = all[1].to_tensor();
  for_each_instruction_set([&] {
    const auto [values, indices] = sort(x, dim, descending);
    EXPECT_TRUE(is_identical(values, all_values));
    EXPECT_TRUE(is_identical(indices, all_indices));
    EXPECT_TRUE(is_identical(argsort(x, dim, descending), all_indices));
    for (const std::int64_t k : x.dtype() == DType::kBool ? IntList() : counts) {
      const TopkResult top = topk(x, k, dim, descending);
      EXPECT_TRUE(is_identical(top.values, narrow(all_values, dim, 0, k))) << "k = " << k;
      EXPECT_TRUE(is_identical(top.indices, narrow(all_indices, dim, 0, k))) << "k = " << k;
      const TopkResult any = topk(x, k, dim, descending, /*sorted=*/false);
      EXPECT_TRUE(is_identical(sort(any.indices, dim).values, sort(top.indices, dim).values));
      EXPECT_TRUE(is_identical(any.values, gather(x, dim, any.indices))) << "k = " << k;
    }
  });
}

TEST(Sort, MatchesTheReferenceOnRandomShapes) {
  for (int seed = 0; seed < 210; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Ints shape = draw.shape(1 + draw.below(3), 6000);
    const auto dtype = static_cast<DType>(seed % internal::kNumDTypes);
    const std::int64_t dim = draw.below(std::ssize(shape));
    const Tensor x = draw.tensor(values_of_kind(seed % kKinds, shape), dtype);
    check_order(x, dim, draw.below(2) == 0, {1 + draw.below(shape[dim]), 1 + shape[dim] / 20});
  }
}

TEST(Sort, MatchesTheReferenceOnLinesThatThreadsShare) {
  for (int kind = 0; kind < kKinds; ++kind) {
    SCOPED_TRACE(kind);
    for (const DType dtype : {DType::kFloat32, kind % 2 == 0 ? DType::kInt64 : DType::kFloat64}) {
      check_order(values_of_kind(kind, {70001}).make(dtype), 0, kind < 3, {1, 100, 3000, 30000});
    }
  }
}

TEST(Topk, TakesAllOfSeveralLinesThatShareABlock) {
  for (int kind = 0; kind < kKinds; ++kind) {
    SCOPED_TRACE(kind);
    for (const DType dtype : {DType::kInt64, DType::kFloat64}) {
      check_order(values_of_kind(kind, {5, 100}).make(dtype), 1, kind < 3, {100});
    }
  }
}

TEST(Topk, TakesAFewOfShortAndLongLines) {
  for (int kind = 0; kind < kKinds; ++kind) {
    SCOPED_TRACE(kind);
    for (const DType dtype : {DType::kInt32, DType::kFloat32, DType::kFloat64}) {
      for (const std::int64_t length : {9, 32, 67, 300}) {
        check_order(values_of_kind(kind, {3, length}).make(dtype), 1, length % 2 == 0,
                    {1, 2, 8, 9});
      }
    }
  }
}

// The one that differs has the key of the others, and comes after more copies than are wanted.
TEST(Topk, FindsAnElementThatDiffersFromManyCopiesInItsLastBit) {
  const Tensor x = uniform({200}, 1.5, 1.5).make(DType::kFloat64);
  x.data<double>()[170] = std::nextafter(1.5, 2);
  check_order(x, 0, /*descending=*/true, {1, 3, 20});
}

// The low halves of these are all zero, but NaN's key differs from infinity's only there.
TEST(Sort, TellsNaNFromInfinityAmongWholeNumbers) {
  const Tensor x = tensor({kNaN, kInf, 2.0, -3.0, kNaN, kInf}, {.dtype = DType::kFloat64});
  for (const bool descending : {false, true}) check_order(x, 0, descending, {1, 3});
}

TEST(Topk, TakesTheFirstOfEqualElementsAndGivesThemTheGradient) {
  const Tensor x = tensor({1.0, 3.0, 2.0, 3.0, 3.0}).requires_grad_();
  const auto [values, indices] = topk(x, 2);
  EXPECT_TRUE(has_elements(indices, {1, 3}));
  values.backward(tensor({5.0, 7.0}));
  EXPECT_TRUE(has_elements(x.grad(), {0, 5, 0, 7, 0}));
  EXPECT_TRUE(has_elements(topk(x, 2, {.largest = false}).values, {1, 2}));
}

}  // namespace
}  // namespace tessera::harness
