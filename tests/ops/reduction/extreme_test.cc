#include "gtest/gtest.h"

#include "tessera/ops/all.h"
#include "tessera/ops/amax.h"
#include "tessera/ops/any.h"
#include "tessera/ops/argmax.h"
#include "tessera/ops/count_nonzero.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/max.h"
#include "tessera/ops/min.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/reduction/gradient_of.h"

namespace tessera::harness {
namespace {

TEST(Extremes, TheOutFormWritesBothResultsOrNeither) {
  const Tensor x = tensor({{1, 7, 2}, {9, 3, 4}}, {.dtype = DType::kInt64});
  const Tensor values = tensor({0, 0}, {.dtype = DType::kInt64});
  const Tensor indices = tensor({5, 5}, {.dtype = DType::kInt64});
  const Tensor narrow = tensor({5, 5}, {.dtype = DType::kInt8});
  EXPECT_TRUE(
      throws([&] { max_out({values, narrow}, x, 1); }, "out.indices must be int64, got int8"));
  EXPECT_TRUE(throws([&] { max_out({values, values}, x, 1); }, "must not overlap"));
  EXPECT_TRUE(has_elements(values, {0, 0}));
  max_out({values, indices}, x, 1);
  EXPECT_TRUE(has_elements(values, {7, 9}));
  EXPECT_TRUE(has_elements(indices, {1, 0}));
}

TEST(Extremes, GradientsAtTiesAndNanArePyTorchs) {
  const Tensor tie = tensor({1.0, 2.0, 2.0});
  const Tensor nans = tensor({1.0, kNaN, kNaN});
  const auto of_amax = [](const Tensor& x) { return amax(x); };
  const auto of_max = [](const Tensor& x) { return max(x); };
  const auto along_dim = [](const Tensor& x) { return max(x, 0).values; };
  EXPECT_TRUE(has_elements(gradient_of(of_amax, tie), {0, 0.5, 0.5}));
  EXPECT_TRUE(has_elements(gradient_of(of_amax, nans), {kNaN, kNaN, kNaN}));
  EXPECT_TRUE(has_elements(gradient_of(of_max, tie), {0, 0.5, 0.5}));
  EXPECT_TRUE(has_elements(gradient_of(of_max, nans), {0, 0.5, 0.5}));
  EXPECT_TRUE(has_elements(gradient_of(along_dim, tie), {0, 1, 0}));
  EXPECT_TRUE(has_elements(gradient_of(along_dim, nans), {0, 1, 0}));
}

TEST(Extremes, MoreElementsMayTieThanFloat16CanCount) {
  const Tensor x = expand(literal(1).make(DType::kFloat16), {1 << 17});
  const Tensor gradient = gradient_of([](const Tensor& leaf) { return amax(leaf); }, x);
  EXPECT_TRUE(has_elements(amax(gradient), 0x1p-17));
}

// Every line has the mark at a place of its own, and again at its end.
void expect_first_mark_found(const Ints& sizes, Real mark, DType dtype) {
  const std::int64_t length = sizes[1];
  const auto place = [&](std::int64_t outer, std::int64_t inner) {
    return (length * 2 / 3 + outer * 7919 + inner * 30011) % length;
  };
  const Tensor x = computed(sizes, [&](IntList at) -> Real {
                     return at[1] == place(at[0], at[2]) || at[1] == length - 1 ? mark : at[1] % 5;
                   }).make(dtype);
  const Array expected = generate({sizes[0], sizes[2]}, DType::kInt64,
                                  [&](IntList at) -> Real { return place(at[0], at[1]); });
  for_each_instruction_set([&] { EXPECT_TRUE(is_close(argmax(x, 1), expected)) << x.sizes(); });
}

TEST(Argmax, FindsTheFirstAcrossTilesAndSlices) {
  for (const Ints& sizes :
       {Ints{1, 150001, 1}, Ints{2, 40001, 3}, Ints{2, 9001, 11}, Ints{1, 70, 1100},
        Ints{1500, 9, 3}, Ints{300, 33, 1}, Ints{70, 100, 3}}) {
    expect_first_mark_found(sizes, 9, DType::kFloat32);
    expect_first_mark_found(sizes, kNaN, DType::kFloat64);
    expect_first_mark_found(sizes, 9, DType::kUInt8);
  }
}

TEST(Argmax, OfLinesOfOneElementIsZero) {
  const Tensor x = uniform({2, 1, 3}).make();
  EXPECT_TRUE(is_identical(argmax(x, -2), expand(tensor(0), {2, 3})));
  EXPECT_EQ(argmax(x, 1, true).sizes(), x.sizes());
}

TEST(Min, ReturnsTheZeroAtItsIndex) {
  const Tensor x =
      computed({100}, [](IntList at) -> Real { return at[0] == 0 ? -0.0 : 0.0; }).make();
  const auto [values, indices] = min(x, 0);
  EXPECT_TRUE(is_identical(values, tensor(-0.0F)));
  EXPECT_TRUE(has_elements(indices, 0));
}

TEST(CountNonzero, CountsBeyondTheIntegersOfFloat32) {
  constexpr std::int64_t kCount = (1 << 24) + 1;
  EXPECT_EQ(count_nonzero(expand(tensor(true), {kCount})).item<std::int64_t>(), kCount);
}

TEST(AllAndAny, TakeDimensionsInEverySpelling) {
  const Tensor x = tensor({{true, false}, {true, true}});
  EXPECT_TRUE(has_elements(all(x), false));
  EXPECT_TRUE(has_elements(all(x, 0), {true, false}));
  EXPECT_TRUE(has_elements(all(x, {1}), {false, true}));
  EXPECT_TRUE(has_elements(any(x, {0, 1}), true));
  EXPECT_EQ(any(x, 1, true).sizes(), IntList({2, 1}));
  EXPECT_EQ(any(x, {.keepdim = true}).sizes(), IntList({1, 1}));
}

}  // namespace
}  // namespace tessera::harness
