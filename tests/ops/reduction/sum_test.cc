#include "tessera/ops/sum.h"

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/threads.h"
#include "tessera/ops/mean.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor filled(IntList sizes, double value, DType dtype = DType::kFloat32) {
  Tensor result = internal::allocate(sizes, {.dtype = dtype});
  internal::fill_elements(result, value);
  return result;
}

TEST(Sum, EverySpellingOfDimensionsAndOptions) {
  const Tensor x = tensor({{1.f, 2.f}, {3.f, 4.f}});
  EXPECT_TRUE(has_elements(sum(x), 10));
  EXPECT_TRUE(has_elements(sum(x, 0), {4, 6}));
  EXPECT_TRUE(has_elements(sum(x, {0}), {4, 6}));
  EXPECT_TRUE(has_elements(sum(x, {0, 1}), 10));
  EXPECT_EQ(sum(x, 1, true).sizes(), IntList({2, 1}));
  EXPECT_EQ(sum(x, {.dtype = DType::kFloat64}).dtype(), DType::kFloat64);
}

// One after another, a million times 0.1 adds up to 100958.
TEST(Sum, LongSumsKeepTheirAccuracyInAnyLayout) {
  constexpr std::int64_t kCount = 1000000;
  constexpr Tolerance kTight = {.relative = 3};
  const Tensor tenths = filled({3 * kCount}, 0.1);
  const auto view = [&](IntList sizes, IntList strides) {
    return internal::make_alias(tenths, sizes, strides, 0);
  };
  for_each_instruction_set([&] {
    EXPECT_TRUE(has_elements(sum(view({kCount}, {1})), 1e5, kTight));
    EXPECT_TRUE(has_elements(sum(view({kCount}, {3})), 1e5, kTight));
    EXPECT_TRUE(has_elements(sum(view({kCount}, {0})), 1e5, kTight));
    EXPECT_TRUE(has_elements(sum(view({kCount / 2, 2}, {3, 1})), 1e5, kTight));
    EXPECT_TRUE(has_elements(sum(view({kCount, 3}, {3, 1}), 0), {1e5, 1e5, 1e5}, kTight));
    EXPECT_TRUE(has_elements(sum(view({kCount, 2}, {3, 1}), 0), {1e5, 1e5}, kTight));
    EXPECT_TRUE(is_close(sum(view({kCount, 70}, {2, 1}), 0), filled({70}, 1e5), kTight));
    EXPECT_TRUE(has_elements(mean(view({100, 3, 10000}, {30000, 10000, 1}), {0, 2}),
                             {0.1, 0.1, 0.1}, kTight));
  });
}

TEST(Sum, SameBitsWithAnyNumberOfThreads) {
  const Tensor x = uniform({40, 130, 3, 70}).make();
  const int threads = get_num_threads();
  for (const Ints& dim : {Ints{}, Ints{0}, Ints{3}, Ints{0, 1}, Ints{0, 1, 3}, Ints{1, 2, 3}}) {
    set_num_threads(1);
    const Tensor alone = sum(x, dim);
    for (const int count : {2, 7}) {
      set_num_threads(count);
      EXPECT_TRUE(is_identical(sum(x, dim), alone)) << IntList(dim);
    }
  }
  set_num_threads(threads);
}

TEST(Sum, NoOverflowOnTheWayToAFiniteResult) {
  for_each_instruction_set([] {
    EXPECT_TRUE(has_elements(mean(tensor({3e38, 3e38})), 3e38));
    EXPECT_TRUE(has_elements(mean(filled({5000, 2}, 3e38), 0), {3e38, 3e38}));
    EXPECT_TRUE(
        has_elements(sum(tensor({{3e38, -3e38, 3e38}, {3e38, 3e38, -3e38}}), 1), {3e38, 3e38}));
    EXPECT_TRUE(has_elements(sum(tensor({3e38, 3e38})), kInf));
    EXPECT_TRUE(has_elements(mean(filled({100}, 60000, DType::kFloat16)), 60000));
  });
}

TEST(Sum, CountsPastTwoToThe31) {
  constexpr std::int64_t kCount = (std::int64_t{1} << 31) + 2048;
  const Tensor ones = filled({2048}, 1, DType::kInt64);
  const Tensor x = internal::make_alias(ones, {kCount / 2048, 2048}, {0, 1}, 0);
  EXPECT_EQ(sum(x).item<std::int64_t>(), kCount);
}

TEST(Sum, GradientIsAnExpandedView) {
  const Tensor x = uniform({30, 4}).make().requires_grad_();
  const Tensor gradient = tensor({1.f, 2.f, 3.f, 4.f});
  const Tensor of_sum = autograd::grad(sum(x, 0), x, {.grad_outputs = {gradient}})[0];
  EXPECT_EQ(of_sum.data_ptr(), gradient.data_ptr());
  EXPECT_EQ(of_sum.strides(), IntList({0, 1}));
  EXPECT_EQ(autograd::grad(mean(x), x)[0].strides(), IntList({0, 0}));
}

}  // namespace
}  // namespace tessera::harness
