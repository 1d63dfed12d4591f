#include <cstdint>
#include <limits>

#include "gtest/gtest.h"

#include "tessera/ops/adaptive_avg_pool2d.h"
#include "tessera/ops/avg_pool1d.h"
#include "tessera/ops/avg_pool2d.h"
#include "tessera/ops/avg_pool3d.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/internal/max_pool_located.h"
#include "tessera/ops/max_pool1d.h"
#include "tessera/ops/max_pool1d_with_indices.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/max_pool2d_with_indices.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kLargestArgument = std::numeric_limits<std::int32_t>::max();

Tensor constant(IntList sizes, double value, DType dtype = DType::kFloat32) {
  return expand(tensor(value, {.dtype = dtype}), sizes);
}

TEST(MaxPool, TakesTheFirstOfEqualElementsAndTheLastNaN) {
  const Tensor x = tensor({{{1.0, 5.0, kNaN, 9.0, -kInf, -kInf, -0.0, 0.0},
                            {5.0, 5.0, kNaN, 1.0, -kInf, -kInf, 0.0, 0.0}}});
  const auto [values, indices] = max_pool2d_with_indices(x, 2);
  EXPECT_TRUE(is_identical(values, tensor({{{5.0, kNaN, -kInf, -0.0}}})));
  EXPECT_TRUE(is_identical(max_pool2d(x, 2), values));
  EXPECT_TRUE(has_elements(indices, {{{1, 10, 4, 6}}}));
}

TEST(MaxPool, AWindowOfOnlyPaddingHasNoIndexAndNoGradient) {
  const Tensor x = tensor({{3.0}, {4.0}}).requires_grad_();
  const auto [values, indices] = max_pool1d_with_indices(x, 2, {.padding = 1, .dilation = 2});
  EXPECT_TRUE(has_elements(values, {{-kInf}, {-kInf}}));
  EXPECT_TRUE(has_elements(indices, {{-1}, {-1}}));
  sum(values).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{0}, {0}}));
}

TEST(MaxPool, TheGradientNeedsNeitherTheInputNorTheResult) {
  const Tensor x = tensor({{1.0, 3.0, 4.0, 2.0}}).requires_grad_();
  const Tensor y = max_pool1d(x, 2);
  {
    const NoGradGuard no_grad;
    fill_(x, 0);
    fill_(y, 0);
  }
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{0, 1, 1, 0}}));
}

TEST(MaxPool, CompactIndicesWidenWithThePlane) {
  const auto last_index = [](std::int64_t length) {
    return internal::max_pool_located(constant({1, length}, kNaN), 1, length, {}, 0, 1, false, true)
        .indices;
  };
  EXPECT_TRUE(is_identical(last_index(32767), tensor({{32766}}, {.dtype = DType::kInt16})));
  EXPECT_TRUE(is_identical(last_index(40000), tensor({{39999}}, {.dtype = DType::kInt32})));
}

TEST(MaxPool, IndicesGoBeyond32Bits) {
  constexpr std::int64_t kSide = 100'000;
  const Tensor indices =
      max_pool2d_with_indices(constant({1, kSide, 30'000}, 1), 1, {.stride = {kSide - 1, 30'000}})
          .indices;
  EXPECT_TRUE(has_elements(indices, {{{0}, {(kSide - 1) * 30'000}}}));
}

TEST(MaxPool, ManyWindowsThatChooseOneElementAddUpAccurately) {
  constexpr std::int64_t kSide = 201;
  const Tensor x = computed({1, kSide, kSide}, [](IntList at) {
                     return at[1] == kSide / 2 && at[2] == kSide / 2 ? 1 : 0;
                   }).make();
  max_pool2d(x.requires_grad_(), kSide, 1, kSide / 2).backward(constant(x.sizes(), 0.1));
  EXPECT_FLOAT_EQ(Array(x.grad())(0, kSide / 2, kSide / 2), 0.1F * kSide * kSide);
}

TEST(Pooling, AHugeKernelCostsOnlyWhatItCovers) {
  const Tensor x = tensor({{1.0, 6.0, 2.0}}).requires_grad_();
  EXPECT_TRUE(has_elements(max_pool1d(x, kLargestArgument, 1, kLargestArgument / 2), {{6, 6, 6}}));
  const Tensor y =
      avg_pool1d(x, kLargestArgument,
                 {.stride = 1, .padding = kLargestArgument / 2, .count_include_pad = false});
  EXPECT_TRUE(has_elements(y, {{3, 3, 3}}));
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{1, 1, 1}}));
  EXPECT_TRUE(throws(
      [] { avg_pool3d(constant({1, 1, 1, 1}, 1), kLargestArgument, 1, kLargestArgument / 2); },
      "avg_pool3d: kernel_size must have a product that fits int64"));
}

TEST(Pooling, KeepsChannelsLast) {
  const Tensor x = with_layout(uniform({2, 3, 8, 8}).make(), Layout::kChannelsLast);
  const Ints halved = {48, 1, 12, 3};
  EXPECT_EQ(max_pool2d(x, 2).strides(), IntList(halved));
  EXPECT_EQ(max_pool2d_with_indices(x, 2).indices.strides(), IntList(halved));
  EXPECT_EQ(avg_pool2d(x, 2).strides(), IntList(halved));
  EXPECT_EQ(adaptive_avg_pool2d(x, 4).strides(), IntList(halved));
  EXPECT_EQ(adaptive_avg_pool2d(x, 1).strides(), IntList({3, 1, 3, 3}));
}

TEST(AvgPool, OverflowsOnlyIfItsResultDoes) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    EXPECT_TRUE(is_identical(avg_pool2d(constant({1, 6, 60}, 3e38, dtype), 3),
                             constant({1, 2, 20}, 3e38, dtype)));
  }
  EXPECT_TRUE(has_elements(avg_pool1d(tensor({{kInf, 1.0, kNaN, 1.0, kInf, -kInf, 1.0, 2.0}}), 2),
                           {{kInf, kNaN, kNaN, 1.5}}));
}

TEST(AvgPool, LongSumsKeepTheirAccuracy) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const std::int64_t channels : {1, 8}) {
      EXPECT_TRUE(is_close(avg_pool1d(constant({channels, 200'000}, 0.1, dtype), 100'000),
                           constant({channels, 2}, 0.1, dtype), {.relative = 8}));
    }
  }
}

TEST(AvgPool, IntegerQuotientsAreTruncatedAndWrap) {
  constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::lowest();
  EXPECT_TRUE(has_elements(avg_pool1d(tensor({{-3, -4, 3, 4}}), 2), {{-3, 3}}));
  EXPECT_TRUE(
      has_elements(avg_pool2d(tensor({{{kLowest}}}), 1, {.divisor_override = -1}), {{{kLowest}}}));
}

}  // namespace
}  // namespace tessera::harness
