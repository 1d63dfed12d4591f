// What the records do not reach on a GPU: every way to cut the work, dropout, and the edge cases.
// The CPU's kernel, in float64, is the reference.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/cuda/memory.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/full.h"
#include "tessera/ops/multi_head_attention_forward.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/scaled_dot_product_attention.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/attention/gpu_outcome.h"
#include "tessera/tests/ops/attention/outcome.h"

namespace tessera::harness {
namespace {

using std::int64_t;

constexpr DType kOnTensorCores[] = {DType::kFloat32, DType::kFloat16, DType::kBFloat16};
constexpr DType kAllFloats[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16,
                                DType::kBFloat16};

struct Sizes {
  int64_t queries;
  int64_t keys;
  int64_t key_width;
  int64_t value_width;
};

std::vector<Tensor> two_heads(Sizes sizes, DType dtype = DType::kFloat32, const Tensor& mask = {}) {
  return {unit({2, sizes.queries, sizes.key_width}, 1, dtype),
          unit({2, sizes.keys, sizes.key_width}, 2, dtype),
          unit({2, sizes.keys, sizes.value_width}, 3, dtype), mask};
}

TEST(CudaAttention, MatchesTheCpuAcrossTilesInEveryDType) {
  for (const DType dtype : kAllFloats) {
    compare(two_heads({70, 131, 16, 12}, dtype));
    compare(two_heads({131, 70, 7, 9}, dtype), {.is_causal = true, .scale = 0.5});
  }
  compare(two_heads({128, 128, 64, 64}), {.is_causal = true});
}

TEST(CudaAttention, MatchesTheCpuWhenCausalHeadsStartTogether) {
  for (const int64_t heads : {3, 12, 32}) {
    compare({unit({heads, 66, 4}, 1), unit({heads, 66, 4}, 2), unit({heads, 66, 4}, 3), Tensor()},
            {.is_causal = true});
  }
}

TEST(CudaAttention, MatchesTheCpuAtEveryPaddedWidth) {
  for (const DType dtype : kOnTensorCores) {
    compare(two_heads({20, 70, 40, 64}, dtype));
    compare(two_heads({70, 20, 128, 72}, dtype));
  }
}

TEST(CudaAttention, MatchesTheCpuForHeadsWiderThanATile) {
  compare(two_heads({9, 66, 136, 5}));
  compare(two_heads({66, 9, 3, 130}));
  compare(two_heads({3, 9, 132, 4}, DType::kBFloat16));
  compare(two_heads({34, 35, 65, 40}, DType::kFloat64));
}

TEST(CudaAttention, MatchesTheCpuWhenTheLongSideIsCutIntoRuns) {
  for (const bool is_causal : {false, true}) {
    compare(two_heads({3, 800, 8, 5}), {.is_causal = is_causal});
    compare(two_heads({600, 20, 8, 5}), {.is_causal = is_causal});
  }
  compare(two_heads({600, 3, 4, 4}, DType::kFloat32, unit({600, 3}, 4)), {.dropout_p = 0.2});
  compare(two_heads({20, 300, 4, 35}, DType::kFloat64, unit({20, 300}, 4, DType::kFloat64)));
  compare(two_heads({600, 20, 4, 4}, DType::kFloat32, unit({20}, 4)));
  compare(two_heads({300, 300, 2, 2}, DType::kFloat64), {.is_causal = true});
}

TEST(CudaAttention, MatchesTheCpuWithMasksThatHideWholeTiles) {
  for (const Ints& sizes : {Ints{140}, {2, 1, 140}, {70, 140}, {2, 70, 140}}) {
    const Tensor terms = computed(sizes, [](IntList at) -> Real {
                           return at.back() < 66 || at.back() % 7 == 0 ? -kInf : at[0] % 5 / 4.0;
                         }).make();
    compare(two_heads({70, 140, 4, 4}, DType::kFloat32, terms));
    compare(two_heads({70, 140, 4, 4}, DType::kFloat32, mask(sizes).make()));
  }
}

TEST(CudaAttention, MatchesTheCpuWithMasksOfEveryDTypeAndOrder) {
  for (const DType dtype : kOnTensorCores) {
    compare(two_heads({18, 35, 8, 8}, DType::kBFloat16, unit({18, 35}, 4, dtype)));
  }
  compare(two_heads({18, 35, 8, 8}, DType::kFloat16, mask({18, 35}).make()));
  compare(two_heads({18, 35, 8, 8}, DType::kFloat32, permute(unit({35, 18}, 4), {1, 0})));
}

TEST(CudaAttention, MatchesTheCpuWithSharedAndStridedHeads) {
  for (const int64_t queries : {1, 10}) {
    for (const Layout layout : {Layout::kContiguous, Layout::kReversed, Layout::kChannelsLast}) {
      compare({with_layout(unit({2, 6, queries, 8}, 1), layout), unit({2, 2, 70, 8}, 2),
               with_layout(unit({1, 2, 70, 4}, 3), layout), unit({6, 1, 70}, 4)},
              {.enable_gqa = true});
    }
  }
  // More axes of heads than one launch takes.
  compare({unit({2, 1, 2, 1, 2, 1, 3, 2}, 1), unit({2, 1, 2, 1, 2, 4, 2}, 2), unit({4, 2}, 3),
           unit({2, 3, 4}, 4)});
}

TEST(CudaAttention, DropsWhatTheCpuDrops) {
  compare(two_heads({70, 131, 4, 4}), {.dropout_p = 0.3});
  compare(two_heads({37, 45, 4, 4}, DType::kFloat64), {.dropout_p = 0.5, .is_causal = true});
  compare({unit({4, 1, 4}, 1), unit({2, 603, 4}, 2), unit({2, 603, 4}, 3), {}},
          {.dropout_p = 0.25, .enable_gqa = true});
  compare(two_heads({37, 75, 8, 8}, DType::kFloat16), {.dropout_p = 0.5});
  compare(two_heads({5, 5, 4, 4}), {.dropout_p = 1});
  // Enough coins for a few that their high halves leave open.
  compare(two_heads({300, 400, 1, 1}), {.dropout_p = 0.4});
}

TEST(CudaAttention, DifferentiatesTwiceThroughDropout) {
  const auto query_gradient = [](TensorList x) {
    const Tensor y = scaled_dot_product_attention(x[0], x[1], x[2], {.dropout_p = 0.3});
    return autograd::grad(sum(y), x[0], {.create_graph = true})[0];
  };
  const std::vector<Tensor> x = two_heads({7, 9, 4, 4}, DType::kFloat64);
  expect_close(outcome_of(query_gradient, {gpu(x[0]), gpu(x[1]), gpu(x[2])}),
               outcome_of(query_gradient, x), kTolerance);
}

TEST(CudaAttention, ServesMultipleHeadsWithoutWeights) {
  const auto run = [](Device device) {
    const auto on = [&](const Tensor& x) { return internal::on_device(x, device); };
    const Tensor padding = on(mask({2, 70}).make());
    return outcome_of(
        [&](TensorList x) {
          return multi_head_attention_forward(x[0], x[0], x[0], 8, 2, x[1], {}, {}, {}, false, 0.25,
                                              x[2], {},
                                              {.key_padding_mask = padding, .need_weights = false})
              .attn_output;
        },
        {on(unit({70, 2, 8}, 1)), on(unit({24, 8}, 2)), on(unit({8, 8}, 3))});
  };
  expect_close(run(kCUDA), run(kCPU), kTolerance);
}

TEST(CudaAttention, GivesZerosWhereAllKeysAreHidden) {
  const Tensor x = unit({2, 9, 4}, 1);
  for (const Tensor& y : attend_on_gpu({x, x, x, tensor({{{true}}, {{false}}})})) {
    EXPECT_TRUE(is_close(narrow(y, 0, 1, 1), full({1, 9, 4}, 0.0), kExact));
    EXPECT_TRUE(std::isfinite(sum(y).item<double>()));
  }
}

TEST(CudaAttention, TreatsTheLowestFiniteMaskAsANumber) {
  const Outcome outcome =
      attend_on_gpu({unit({1, 4}, 1), unit({3, 4}, 2), tensor({{1.0}, {2.0}, {6.0}}),
                     full({3}, std::numeric_limits<float>::lowest())});
  EXPECT_TRUE(has_elements(outcome[0], {{3}}, {.relative = 2}));
}

TEST(CudaAttention, IgnoresHiddenKeysThatAreNotFinite) {
  const Tensor sees = mask({130}).make();
  const auto check = [&](int64_t queries, DType dtype) {
    const Tensor query = unit({queries, 8}, 1, dtype);
    const Tensor key = unit({130, 8}, 2, dtype);
    const Outcome clean = attend_on_gpu({query, key, key, sees});
    for (const double filler : {kNaN, kInf}) {
      const Tensor bad = permute(where(sees, permute(key, {1, 0}), filler), {1, 0});
      expect_close(attend_on_gpu({query, bad, bad, sees}), clean, kExact);
    }
  };
  for (const DType dtype : kAllFloats) check(1, dtype);
  check(70, DType::kFloat32);
}

TEST(CudaAttention, TakesInfiniteKeysAndValuesThatAreSeen) {
  for (const DType dtype : kOnTensorCores) {
    const std::vector<Tensor> inputs = {to(tensor({{1.0, 2.0}, {-1.0, 2.0}}), dtype),
                                        to(tensor({{kInf, 1.0}, {1.0, 1.0}}), dtype),
                                        to(tensor({{3.0, 4.0}, {-kInf, 5.0}}), dtype),
                                        {}};
    EXPECT_TRUE(has_elements(attend_on_gpu(inputs)[0], {{3.0, 4.0}, {-kInf, 5.0}}));
  }
}

// The gradients of the scores are far outside the range of float16, in which they are multiplied.
TEST(CudaAttention, DifferentiatesFloat16AtAnyMagnitude) {
  for (const double size : {1e-3, 1e3}) {
    const auto draw = [](double bound, std::uint64_t seed) {
      return uniform({20, 8}, -bound, bound).make(DType::kFloat16, seed);
    };
    const auto gradients = [&](Device device, DType dtype) {
      const auto on = [&](const Tensor& x) { return internal::on_device(to(x, dtype), device); };
      const Tensor query = on(draw(std::min(size, 1.0), 1)).requires_grad_();
      const Tensor y =
          scaled_dot_product_attention(query, on(draw(1 / size, 2)), on(draw(size, 3)));
      return autograd::grad(y, query, {.grad_outputs = {on(draw(size, 4))}});
    };
    expect_close(gradients(kCUDA, DType::kFloat16), gradients(kCPU, DType::kFloat64), kTolerance);
  }
}

TEST(CudaAttention, ShowsANaNToTheQueriesThatSeeIt) {
  const Tensor x = gpu(unit({130, 1}, 1));
  const Tensor bad =
      gpu(computed({130, 1}, [](IntList at) -> Real { return at[0] == 100 ? kNaN : 1; }).make());
  for (const Tensor& y : {scaled_dot_product_attention(x, bad, x, {.is_causal = true}),
                          scaled_dot_product_attention(x, x, bad, {.is_causal = true})}) {
    const std::vector<float> values = y.to_vector<float>();
    for (int64_t i = 0; i < 130; ++i) EXPECT_EQ(std::isnan(values[i]), i >= 100) << i;
  }
}

// Within a tile, and from one run to another.
TEST(CudaAttention, TreatsInfiniteScoresAsSoftmaxDoes) {
  const Real ends[][2] = {{0, kInf}, {kInf, 0}, {kInf, kInf}, {-kInf, kNaN}, {-kInf, -kInf}};
  for (const int64_t keys : {3, 600}) {
    const Tensor terms = computed({5, keys}, [&](IntList at) -> Real {
                           return at[1] % (keys - 1) == 0 ? ends[at[0]][at[1] / (keys - 1)] : -kInf;
                         }).make();
    const std::vector<Tensor> inputs = {ones({5, 1}), ones({keys, 1}), unit({keys, 1}, 1), terms};
    EXPECT_TRUE(is_close(attend_on_gpu(inputs)[0], attend(inputs)[0], kExact));
  }
}

TEST(CudaAttention, DoesNotOverflowOnTheWay) {
  const Tensor x = gpu(ones({500, 1}));
  const Tensor largest = gpu(full({500, 1}, 3e38));
  EXPECT_TRUE(is_close(scaled_dot_product_attention(narrow(x, 0, 0, 1), x, largest),
                       narrow(largest, 0, 0, 1), {.relative = 32}));
  const Tensor large = gpu(full({1, 1}, 1e20));
  EXPECT_TRUE(has_elements(
      scaled_dot_product_attention(large, large, gpu(ones({1, 1})), {.scale = 1e-10}), {{1}}));
  EXPECT_TRUE(has_elements(scaled_dot_product_attention(large, gpu(full({1, 1}, -1e20)),
                                                        gpu(ones({1, 1})), {.scale = 1e-10}),
                           {{1}}));
  const Tensor half = gpu(full({2, 64}, 200, {.dtype = DType::kFloat16}));
  EXPECT_TRUE(is_identical(scaled_dot_product_attention(half, half, half), half));
}

TEST(CudaAttention, RecomputesHugeScoresExactly) {
  for (const int64_t queries : {1, 40}) {
    const Tensor query = gpu(uniform({queries, 24}, -1e5, 1e5).make());
    const Tensor key = gpu(uniform({150, 24}, -1e5, 1e5).make(DType::kFloat32, 1)).requires_grad_();
    const Tensor value = gpu(unit({150, 6}, 2)).requires_grad_();
    sum(scaled_dot_product_attention(query, key, value)).backward();
    EXPECT_EQ(sum(value.grad()).item<float>(), 6 * queries);
    EXPECT_TRUE(is_close(key.grad(), full(key.sizes(), 0.0), kExact));
  }
}

TEST(CudaAttention, StaysAccurateOverManyKeys) {
  const Tensor one = gpu(ones({1, 1}));
  const Tensor y = scaled_dot_product_attention(one, expand(one, {50000, 1}),
                                                expand(gpu(full({1, 1}, 0.1)), {50000, 1}));
  EXPECT_NEAR(y.item<double>(), 0.1, 1e-6);
}

TEST(CudaAttention, DoesNotStoreTheWeights) {
  constexpr int64_t kLength = 1024;
  const Tensor x = gpu(unit({kLength, 1}, 1)).requires_grad_();
  const Tensor terms = gpu(unit({kLength}, 2)).requires_grad_();
  const int64_t before = cuda::memory_stats().allocated_bytes;
  cuda::reset_peak_memory_stats();
  sum(scaled_dot_product_attention(x, x, x, terms)).backward();
  // The weights would take 16 times as much.
  EXPECT_LT(cuda::memory_stats().peak_allocated_bytes - before, kLength * kLength / 4);
}

}  // namespace
}  // namespace tessera::harness
