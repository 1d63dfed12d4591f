// Products that apply an activation to their result.

#include "tessera/ops/linalg/gemm/activation.h"

#include <array>
#include <atomic>
#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/linear_gelu.h"
#include "tessera/ops/linear_relu.h"
#include "tessera/ops/relu.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

// Rows, outputs and terms: for each loop of the outer-product kernel, and for the other kernels.
constexpr std::array<std::array<std::int64_t, 3>, 12> kShapes = {{{1, 300, 200},
                                                                  {4, 700, 3},
                                                                  {13, 70, 9},
                                                                  {20, 330, 300},
                                                                  {100, 130, 140},
                                                                  {800, 3, 8},
                                                                  {500, 30, 12},
                                                                  {200, 32, 100},
                                                                  {110, 70, 1100},
                                                                  {810, 530, 40},
                                                                  {40, 40, 4200},
                                                                  {9, 70, 0}}};

void check_against_two_operators(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  SCOPED_TRACE(internal::concat(x.dtype(), x.sizes(), x.strides(), " by ", weight.sizes(),
                                weight.strides()));
  for_each_instruction_set([&] {
    const Tensor sums = linear(x, weight, bias);
    EXPECT_TRUE(is_identical(linear_relu(x, weight, bias), relu(sums)));
    for (const GeluMode mode : {GeluMode::kNone, GeluMode::kTanh}) {
      EXPECT_TRUE(is_identical(linear_gelu(x, weight, {.bias = bias, .approximate = mode}),
                               gelu(sums, {.approximate = mode})));
    }
  });
}

TEST(ActivatedLinear, HasTheBitsOfTwoOperators) {
  for (const auto [m, n, k] : kShapes) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor x = uniform({m, k}).make(dtype);
      const Tensor weight = uniform({n, k}).make(dtype);
      check_against_two_operators(x, weight, uniform({n}).make(dtype));
      check_against_two_operators(x, with_layout(weight, Layout::kTransposed), Tensor());
      check_against_two_operators(with_layout(x, Layout::kTransposed), weight, Tensor());
    }
  }
}

TEST(ActivatedLinear, TakesABatchThatDoesNotJoinTheRows) {
  check_against_two_operators(uniform({3, 40, 20}).make(DType::kFloat32),
                              uniform({70, 20}).make(DType::kFloat32),
                              uniform({3, 1, 70}).make(DType::kFloat32));
}

TEST(ActivatedGemm, VisitsEachElementOnceAndAFewRowsAtATime) {
  static std::atomic<std::int64_t> visited;
  static std::atomic<bool> is_small;
  visited = 0;
  is_small = true;
  const auto count = [](const internal::Row& row) {
    const std::int64_t elements = (row.further_rows + 1) * row.count;
    visited += elements;
    if (elements * sizeof(float) > 16 << 10) is_small = false;
  };
  constexpr std::int64_t kSide = 640;
  const Tensor a = uniform({kSide, kSide}).make(DType::kFloat32);
  const Tensor c = replicate(a);
  const auto matrix = [](const Tensor& x) {
    return internal::row_major(x.data_ptr(), x.dtype(), kSide);
  };
  EXPECT_TRUE(internal::gemm_batched(
      {.m = kSide, .n = kSide, .k = kSide, .a = matrix(a), .b = matrix(a), .c = matrix(c)}, nullptr,
      0, {.kernel = {.run = count, .cost = 1}}));
  EXPECT_EQ(visited, kSide * kSide);
  EXPECT_TRUE(is_small);
}

}  // namespace
}  // namespace tessera::harness
