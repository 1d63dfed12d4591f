#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/arange.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/eye.h"
#include "tessera/ops/full.h"
#include "tessera/ops/linspace.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/zeros.h"
#include "tessera/ops/zeros_like.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Creation, TakesAnotherTensorsOptions) {
  const Tensor x = tensor(1, {.dtype = DType::kInt16});
  for (const Tensor& made : {zeros({2, 3}, x.options()), ones(2, x.options()),
                             empty({}, x.options()), full({0}, 1, x.options()), eye(2, x.options()),
                             arange(1, 3, x.options()), linspace(0, 2, 3, x.options())}) {
    EXPECT_EQ(made.dtype(), DType::kInt16);
  }
}

TEST(Creation, MakesLeavesThatRequireAGradientOnlyIfAsked) {
  const Tensor x = ones({2}, {.requires_grad = true});
  EXPECT_TRUE(x.requires_grad() && x.is_leaf());
  EXPECT_FALSE(zeros_like(x).requires_grad());
  const NoGradGuard no_grad;
  EXPECT_TRUE(zeros_like(x, {.requires_grad = true}).requires_grad());
  EXPECT_TRUE(arange(2.0, {.requires_grad = true}).requires_grad());
  EXPECT_TRUE(linspace(0, 1, 3, {.requires_grad = true}).requires_grad());
  EXPECT_TRUE(eye(2, {.requires_grad = true}).requires_grad());
}

TEST(Creation, LaysOutMemoryAsAsked) {
  const auto strides = [](const Tensor& x) { return x.strides().to_vector(); };
  const Tensor x = empty({2, 3, 4, 5}, {.memory_format = MemoryFormat::kChannelsLast});
  EXPECT_EQ(strides(x), (Ints{60, 1, 15, 3}));
  EXPECT_EQ(strides(zeros_like(x)), strides(x));
  EXPECT_TRUE(zeros_like(x, {.memory_format = MemoryFormat::kContiguousFormat}).is_contiguous());
  EXPECT_TRUE(zeros_like(expanded_along(ones({3, 4}), 1)).is_contiguous());
}

TEST(Creation, OutFormsComputeInTheDTypeOfOut) {
  EXPECT_TRUE(has_elements(ones_out(zeros(2, {.dtype = DType::kBool}), 2), {true, true}));
  EXPECT_TRUE(has_elements(arange_out(zeros(2, {.dtype = DType::kFloat64}), 0.1, 2), {0.1, 1.1}));
}

TEST(Arange, IsExactOverAllOfInt64) {
  EXPECT_TRUE(has_elements(arange(INT64_MAX - 2, INT64_MAX), {INT64_MAX - 2, INT64_MAX - 1}));
  EXPECT_TRUE(
      has_elements(arange(INT64_MIN, INT64_MAX, INT64_MAX), {INT64_MIN, -1, INT64_MAX - 1}));
  EXPECT_TRUE(has_elements(arange(INT64_MAX, INT64_MIN, INT64_MIN), {INT64_MAX, -1}));
}

TEST(Arange, CountsInFloat64AsPyTorchDoes) { EXPECT_EQ(arange(1, 1.3, 0.1).numel(), 4); }

TEST(Linspace, HasExactEndsAndIsSymmetric) {
  for_each_instruction_set([] {
    for (const std::int64_t steps : {2, 50, 4000}) {
      const auto x = linspace(-0.7, 0.7, steps, {.dtype = DType::kFloat64}).to_vector<double>();
      EXPECT_EQ(x.back(), 0.7);
      for (std::int64_t i = 0; i < steps; ++i) ASSERT_EQ(x[i], -x[steps - 1 - i]) << i;
    }
  });
  EXPECT_EQ(linspace(1, INT64_MAX, 3, {.dtype = DType::kInt64}).to_vector<std::int64_t>().back(),
            INT64_MAX);
}

TEST(Linspace, DoesNotOverflowOnTheWay) {
  EXPECT_TRUE(has_elements(linspace(-3e38, 3e38, 4), {-3e38, -1e38, 1e38, 3e38}));
  EXPECT_TRUE(has_elements(linspace(-0x1.8p1023, 0x1.8p1023, 4, {.dtype = DType::kFloat64}),
                           {-0x1.8p1023, -0x1p1022, 0x1p1022, 0x1.8p1023}));
}

}  // namespace
}  // namespace tessera::harness
