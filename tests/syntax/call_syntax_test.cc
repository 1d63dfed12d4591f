// The ways to write a call that programs may rely on, and the mistakes that must not compile.

#include <array>
#include <span>
#include <vector>

#include "tessera/ops/add.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/split.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace {

using namespace tessera;  // NOLINT(google-build-using-namespace): as programs do
using harness::has_elements;

Tensor matrix() { return tensor({{1.F, 2.F}, {3.F, 4.F}}); }

TEST(CallSyntax, PositionalBracesAreNeverOptions) {
  const Tensor x = matrix();
  EXPECT_TRUE(has_elements(sum(x), 10));
  EXPECT_TRUE(has_elements(sum(x, 0), {4, 6}));
  EXPECT_TRUE(has_elements(sum(x, 1), {3, 7}));
  EXPECT_TRUE(has_elements(sum(x, {0}), {4, 6}));
  EXPECT_TRUE(has_elements(sum(x, {1}), {3, 7}));
  EXPECT_TRUE(has_elements(sum(x, {0, 1}), 10));
}

TEST(CallSyntax, OptionsGoByName) {
  const Tensor x = matrix();
  EXPECT_EQ(sum(x, {.dtype = DType::kFloat64}).dtype(), DType::kFloat64);
  EXPECT_EQ(sum(x, 1, {.keepdim = true}).sizes(), IntList({2, 1}));
  EXPECT_EQ(sum(x, {0, 1}, {.keepdim = true, .dtype = DType::kFloat64}).sizes(), IntList({1, 1}));
  EXPECT_TRUE(has_elements(add(x, x, {.alpha = 2}), {{3, 6}, {9, 12}}));
}

TEST(CallSyntax, OptionsOwnTheirValues) {
  const ClampOptions options = {.min = 2, .max = tensor({3.F, 2.5F})};
  EXPECT_TRUE(has_elements(clamp(matrix(), options), {{2, 2}, {3, 2.5}}));
}

TEST(CallSyntax, AListIsBracesANumberOrAContainer) {
  const Tensor x = matrix();
  const std::vector<std::int64_t> vector = {4, 1};
  const std::array<std::int64_t, 2> array = {4, 1};
  const int rows = 4;
  for (const Tensor& y : {reshape(x, {4, 1}), reshape(x, {rows, -1}), reshape(x, vector),
                          reshape(x, array), reshape(x, std::span(array))}) {
    EXPECT_EQ(y.sizes(), IntList({4, 1}));
  }
  EXPECT_EQ(reshape(reshape(x, -1), x.sizes()).sizes(), x.sizes());
  EXPECT_EQ(zeros({}).dim(), 0);
  EXPECT_EQ(zeros({0}).sizes(), IntList({0}));
}

TEST(CallSyntax, AListOfTensorsIsBracesOrAResult) {
  const Tensor x = matrix();
  EXPECT_EQ(cat({x, x}).sizes(), IntList({4, 2}));
  EXPECT_TRUE(has_elements(cat(split(x, 1), 1), {{1, 2, 3, 4}}, harness::kExact));
}

TEST(CallSyntax, OverloadsTellANumberFromAList) {
  const Tensor x = zeros({1, 4, 1});
  EXPECT_EQ(split(x, 2, 1).size(), 2U);
  EXPECT_EQ(split(x, {1, 2, 1}, 1).size(), 3U);
  EXPECT_EQ(squeeze(x).dim(), 1);
  EXPECT_EQ(squeeze(x, 0).dim(), 2);
  EXPECT_EQ(squeeze(x, {0}).dim(), 2);
  EXPECT_EQ(squeeze(x, {0, 2}).dim(), 1);
}

TEST(CallSyntax, ANumberStandsForATensor) {
  const Tensor x = tensor({1.F, 2.F});
  const Tensor first = tensor({true, false});
  EXPECT_TRUE(has_elements(add(x, 0), {1, 2}));
  EXPECT_TRUE(has_elements(add(x, 2, {.alpha = 0.5}), {2, 3}));
  EXPECT_TRUE(has_elements(where(first, x, 0), {1, 0}));
  EXPECT_TRUE(has_elements(where(first, 5, 0), {5, 0}));
}

TEST(CallSyntax, OptionsOfOneTensorMakeAnother) {
  const Tensor x = to(matrix(), DType::kInt16);
  EXPECT_EQ(zeros({3}, x.options()).dtype(), DType::kInt16);
}

TEST(CallSyntax, InPlaceAndOutFormsReturnTheirTarget) {
  const Tensor x = matrix();
  const Tensor out = zeros({2, 2});
  EXPECT_TRUE(add_(x, 1).is_same(x));
  EXPECT_TRUE(add_out(out, x, x).is_same(out));
  EXPECT_TRUE(has_elements(out, {{4, 6}, {8, 10}}));
}

template <typename Dim>
concept SumsOver = requires(Tensor x, Dim dim) { sum(x, dim); };

template <typename Alpha>
concept TakesOptionsByPosition = requires(Alpha alpha) { AddOptions{alpha}; };

static_assert(SumsOver<int> && !SumsOver<double>, "a real is not a dimension");
static_assert(!TakesOptionsByPosition<int>);

}  // namespace
