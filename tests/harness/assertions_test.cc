// Tests of the inputs, layouts and assertions that every other test relies on.

#include "tessera/tests/harness/assertions.h"

#include <algorithm>
#include <limits>

namespace tessera::harness {
namespace {

Tensor in(DType dtype, const internal::Literal& elements) { return literal(elements).make(dtype); }

TEST(Input, IsTheSameEachTimeAndDiffersBySeed) {
  const Input input = uniform({50});
  EXPECT_TRUE(is_identical(input.make(), input.make()));
  EXPECT_FALSE(is_identical(input.make(), input.make(DType::kFloat32, 1)));
}

TEST(Input, CoversWhatTheDTypeHoldsOfItsRange) {
  const auto range_in = [](DType dtype) {
    const Array elements(uniform({1000}, -2.5, 3.5).make(dtype));
    const auto [low, high] = std::minmax_element(elements.begin(), elements.end());
    return std::vector<Real>{*low, *high};
  };
  EXPECT_EQ(range_in(DType::kInt32), (std::vector<Real>{-2, 3}));
  EXPECT_EQ(range_in(DType::kUInt8), (std::vector<Real>{0, 3}));
  EXPECT_EQ(range_in(DType::kBool), (std::vector<Real>{0, 1}));
  EXPECT_NEAR(range_in(DType::kFloat32)[0], -2.45, 0.05);
  EXPECT_NEAR(range_in(DType::kFloat32)[1], 3.45, 0.05);
}

TEST(Input, SaturatesLiterals) {
  EXPECT_TRUE(has_elements(in(DType::kInt8, {300, -kInf, kNaN, 1.9}), {127, -128, 0, 1}));
}

TEST(Layout, ChangesStridesAndKeepsElements) {
  const Tensor x = uniform({2, 3, 4, 5}).make();
  for (const Layout layout : kStridedLayouts) {
    const Tensor moved = with_layout(x, layout);
    EXPECT_TRUE(!moved.is_contiguous() || moved.storage_offset() > 0) << to_string(layout);
    EXPECT_EQ(moved.to_vector<float>(), x.to_vector<float>()) << to_string(layout);
  }
  EXPECT_EQ(with_layout(x, Layout::kChannelsLast).strides(), IntList({60, 1, 15, 3}));
  EXPECT_TRUE(has_elements(expanded_along(tensor({{1, 2}, {3, 4}}), -1), {{1, 1}, {3, 3}}));
}

TEST(Assertions, CompareShapes) {
  EXPECT_FALSE(has_elements(tensor({1, 2}), {{1, 2}, {1, 2}}));
  EXPECT_FALSE(has_elements(tensor({1}), 1));
  EXPECT_FALSE(has_elements(Tensor(), 1));
}

TEST(Assertions, CountInEpsilons) {
  const Tensor x = tensor({1 + 0x1p-21, 1024.0});
  EXPECT_FALSE(has_elements(x, {1, 1024}, {.relative = 3}));
  EXPECT_TRUE(has_elements(x, {1, 1024}, {.relative = 4}));
  EXPECT_TRUE(has_elements(x, {1, 1024}, {.relative = 0, .absolute = 4.0 / 1024}));
}

TEST(Assertions, AllowA16BitFloatOneRounding) {
  const Tensor one = in(DType::kFloat16, 1);
  EXPECT_TRUE(has_elements(one, 1 + 0x1p-11, {}));
  EXPECT_FALSE(has_elements(one, 1 + 0x1p-11 + 0x1p-15, {}));
  EXPECT_TRUE(has_elements(in(DType::kFloat16, kInf), 1e6, {}));
}

TEST(Assertions, AreExactAboutIntegersAndSpecialValues) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  constexpr Tolerance kLoose = {.relative = 1000, .absolute = 1000};
  EXPECT_FALSE(has_elements(tensor(kLargest), kLargest - 1, kLoose));
  EXPECT_TRUE(has_elements(tensor({kNaN, kInf}), {kNaN, kInf}));
  EXPECT_FALSE(has_elements(tensor(kNaN), 1, kLoose));
  EXPECT_FALSE(has_elements(tensor(1.0), kNaN, kLoose));
  EXPECT_FALSE(has_elements(tensor(3e38), kInf, kLoose));
  EXPECT_FALSE(is_identical(tensor(0.0), tensor(-0.0)));
  EXPECT_FALSE(is_identical(tensor(1.0), tensor(1)));
}

TEST(Assertions, NameTheFirstDifference) {
  EXPECT_STREQ(has_elements(tensor({{1, 2}, {3, 4}}), {{1, 2}, {5, 6}}).message(),
               "element [1, 0] is 3, expected 5 (2 of 4 differ)");
}

TEST(Assertions, MatchErrorMessages) {
  const auto action = [] { throw Error("op", "bad input"); };
  EXPECT_TRUE(throws(action, "op: bad"));
  EXPECT_FALSE(throws(action, "good"));
  EXPECT_FALSE(throws([] {}, ""));
}

}  // namespace
}  // namespace tessera::harness
