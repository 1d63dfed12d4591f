// What scaled_dot_product_attention promises beyond its formula.

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/gradcheck.h"
#include "tessera/core/memory.h"
#include "tessera/core/threads.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/full.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/scaled_dot_product_attention.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/attention/outcome.h"

namespace tessera::harness {
namespace {

using std::int64_t;

Tensor unit(IntList sizes, std::uint64_t seed, DType dtype = DType::kFloat32) {
  return uniform(sizes, -1, 1).make(dtype, seed);
}

Tensor with_mask(TensorList x) { return scaled_dot_product_attention(x[0], x[1], x[2], x[3]); }

// The most bytes in use during the forward and the backward pass, beyond the inputs.
int64_t peak_bytes(int64_t length, ScaledDotProductAttentionOptions options, bool has_mask) {
  const ThreadLimitGuard one_thread(1);
  const Tensor query = unit({2, length, 8}, 1).requires_grad_();
  const Tensor key = unit({1, length, 8}, 2).requires_grad_();
  if (has_mask) options.attn_mask = unit({length}, 3).requires_grad_();
  const int64_t before = memory_stats().allocated_bytes;
  reset_peak_memory_stats();
  sum(scaled_dot_product_attention(query, key, key, options)).backward();
  return memory_stats().peak_allocated_bytes - before;
}

TEST(ScaledDotProductAttention, TakesMemoryLinearInTheLength) {
  constexpr int64_t kLength = 4096;
  for (const bool has_mask : {false, true}) {
    const ScaledDotProductAttentionOptions options = {.dropout_p = has_mask ? 0.1 : 0,
                                                      .is_causal = !has_mask};
    const int64_t peak = peak_bytes(kLength, options, has_mask);
    EXPECT_LE(peak, 4 * peak_bytes(kLength / 4, options, has_mask));
    EXPECT_LT(peak, kLength * kLength / 4);  // the weights would take 32 times as much
  }
}

TEST(ScaledDotProductAttention, LaysItsResultsOutLikeItsInputs) {
  const Tensor x = permute(unit({5, 2, 3, 8}, 1), {1, 2, 0, 3});
  for (const Tensor& y : outcome_of(with_mask, {x, x, x, Tensor()})) {
    EXPECT_EQ(y.strides(), x.strides());
  }
}

TEST(ScaledDotProductAttention, GivesZerosWhereAllKeysAreHidden) {
  const Tensor x = unit({2, 9, 4}, 1);
  const Tensor sees = tensor({{{true}}, {{false}}});
  for (const Tensor& mask : {sees, expand(where(sees, 0.0, -kInf), {2, 9, 9})}) {
    for (const bool create_graph : {false, true}) {
      for (const Tensor& y : outcome_of(with_mask, {x, x, x, mask}, create_graph)) {
        EXPECT_TRUE(is_close(narrow(y, 0, 1, 1), full({1, 9, y.size(2)}, 0.0), kExact));
        EXPECT_TRUE(std::isfinite(sum(y).item<double>()));
      }
    }
  }
}

TEST(ScaledDotProductAttention, TreatsTheLowestFiniteMaskAsANumber) {
  const Tensor mask = full({3}, std::numeric_limits<float>::lowest());
  const Tensor value = tensor({{1.0}, {2.0}, {6.0}}).requires_grad_();
  const Tensor y = with_mask({unit({1, 4}, 1), unit({3, 4}, 2), value, mask});
  sum(y).backward();
  EXPECT_TRUE(has_elements(y, {{3}}, {.relative = 2}));
  EXPECT_TRUE(has_elements(value.grad(), {{1 / 3.0}, {1 / 3.0}, {1 / 3.0}}, {.relative = 2}));
}

TEST(ScaledDotProductAttention, IgnoresHiddenKeysThatAreNotFinite) {
  const Tensor sees = mask({130}).make();
  const auto spoiled = [&](const Tensor& x, double filler) {
    return permute(where(sees, permute(x, {1, 0}), filler), {1, 0});
  };
  const Tensor key = unit({130, 16}, 2);
  for (const int64_t queries : {1, 70}) {
    const Tensor query = unit({queries, 16}, 1);
    for (const Tensor& hiding : {sees, where(expand(sees, {queries, 130}), 0.0, -kInf)}) {
      for_each_instruction_set([&] {
        const Outcome clean = outcome_of(with_mask, {query, key, key, hiding});
        for (const double filler : {kNaN, kInf}) {
          const Tensor bad = spoiled(key, filler);
          expect_close(outcome_of(with_mask, {query, bad, bad, hiding}), clean, kExact);
        }
      });
    }
  }
}

TEST(ScaledDotProductAttention, ShowsANaNToTheQueriesThatSeeIt) {
  for (int spoiled = 0; spoiled < 2; ++spoiled) {
    const std::vector<Tensor> x = {unit({200, 8}, 1), unit({200, 8}, 2)};
    fill_(narrow(x[spoiled], 0, 100, 1), kNaN);
    const std::vector<float> y =
        scaled_dot_product_attention(unit({200, 8}, 3), x[0], x[1], {.is_causal = true})
            .to_vector<float>();
    for (int64_t i = 0; i < 200; ++i) EXPECT_EQ(std::isnan(y[8 * i]), i >= 100) << i;
  }
  const Tensor x = ones({2, 1});
  EXPECT_TRUE(has_elements(with_mask({x, x, x, tensor({{-kInf, kNaN}, {0, 0}})}), {{kNaN}, {1}}));
  EXPECT_TRUE(has_elements(with_mask({tensor({{kNaN}, {1}}), x, x, Tensor()}), {{kNaN}, {1}}));
}

TEST(ScaledDotProductAttention, GivesAnInfiniteScoreAllTheWeightAsSoftmaxDoes) {
  const Tensor x = ones({3, 1});
  const Tensor value = tensor({{1.0}, {2.0}, {6.0}});
  const std::vector<Tensor> inputs = {ones({2, 1}), x, value, tensor({{0, kInf, 0}, {0, 0, 0}})};
  const Outcome blocked = outcome_of(with_mask, inputs);
  EXPECT_TRUE(has_elements(blocked[0], {{2}, {3}}, {.relative = 2}));
  expect_close(blocked, outcome_of(with_mask, inputs, /*create_graph=*/true), {.absolute = 8});
  EXPECT_TRUE(has_elements(with_mask({ones({1, 1}), x, value, tensor({kInf, 0, kInf})}), {{kNaN}}));
}

// The scores of a single query share vectors, so each place among them is tried.
TEST(ScaledDotProductAttention, FindsAnOddScoreOfALoneQueryAnywhere) {
  constexpr int64_t kKeys = 115;
  const Tensor value = computed({kKeys, 1}, [](IntList at) { return at[0]; }).make();
  for_each_instruction_set([&] {
    for (int64_t key = 0; key < kKeys; ++key) {
      const auto attend = [&](double score, double others) {
        const Tensor mask = full({kKeys}, others);
        fill_(narrow(mask, 0, key, 1), score);
        return with_mask({ones({1, 1}), ones({kKeys, 1}), value, mask}).item<float>();
      };
      EXPECT_FLOAT_EQ(attend(kInf, 0), key);
      EXPECT_FLOAT_EQ(attend(500, 0), key);
      EXPECT_FLOAT_EQ(attend(0, -kInf), key);
      EXPECT_TRUE(std::isnan(attend(kNaN, 0)));
    }
  });
}

TEST(ScaledDotProductAttention, DoesNotOverflowOnTheWay) {
  const Tensor x = ones({500, 1});
  EXPECT_TRUE(is_close(scaled_dot_product_attention(x, x, full({500, 1}, 3e38)),
                       full({500, 1}, 3e38), {.relative = 32}));
  const Tensor large = full({1, 1}, 1e20);
  EXPECT_TRUE(has_elements(
      scaled_dot_product_attention(large, large, ones({1, 1}), {.scale = 1e-10}), {{1}}));
  const Tensor half = full({2, 64}, 200, {.dtype = DType::kFloat16});
  EXPECT_TRUE(is_identical(scaled_dot_product_attention(half, half, half), half));
}

TEST(ScaledDotProductAttention, RecomputesHugeScoresExactly) {
  for (const int64_t queries : {1, 40}) {
    const Tensor query = uniform({queries, 24}, -1e5, 1e5).make();
    const Tensor key = uniform({150, 24}, -1e5, 1e5).make(DType::kFloat32, 1).requires_grad_();
    const Tensor value = unit({150, 1}, 2).requires_grad_();
    sum(scaled_dot_product_attention(query, key, value)).backward();
    EXPECT_EQ(sum(value.grad()).item<float>(), queries);
    EXPECT_TRUE(is_close(key.grad(), full(key.sizes(), 0.0), kExact));
  }
}

TEST(ScaledDotProductAttention, StaysAccurateOverAMillionKeys) {
  const Tensor y = scaled_dot_product_attention(ones({1, 1}), expand(ones({1, 1}), {1000000, 1}),
                                                expand(full({1, 1}, 0.1), {1000000, 1}));
  EXPECT_NEAR(y.item<double>(), 0.1, 1e-6);
}

TEST(ScaledDotProductAttention, TakesAsMuchOfTheStreamAsDropout) {
  const Tensor x = unit({3, 5, 4}, 1);
  manual_seed(1);
  dropout(ones({3, 5, 5}), 0.5);
  const GeneratorState expected = default_generator().state();
  manual_seed(1);
  scaled_dot_product_attention(x, x, x, {.dropout_p = 0.5});
  EXPECT_EQ(default_generator().state(), expected);
  EXPECT_TRUE(is_close(scaled_dot_product_attention(x, x, x, {.dropout_p = 1}),
                       full(x.sizes(), 0.0), kExact));
}

TEST(ScaledDotProductAttention, DifferentiatesTwiceWithDropout) {
  std::vector<Tensor> inputs;
  for (const Ints& sizes : {Ints{1, 4, 3, 2}, Ints{2, 3, 2}, Ints{2, 2, 3, 2}, Ints{3, 3}}) {
    inputs.push_back(unit(sizes, inputs.size(), DType::kFloat64).requires_grad_());
  }
  const auto function = [](TensorList x) -> std::vector<Tensor> {
    manual_seed(1);
    return {scaled_dot_product_attention(
        x[0], x[1], x[2], {.attn_mask = x[3], .dropout_p = 0.3, .enable_gqa = true})};
  };
  EXPECT_TRUE(autograd::gradcheck(function, inputs));
  EXPECT_TRUE(autograd::gradgradcheck(function, inputs));
}

TEST(ScaledDotProductAttention, RefusesAResultThatIsTooLarge) {
  const Tensor query = expand(ones({1, 1}), {int64_t{1} << 40, 1});
  const Tensor value = expand(ones({1, 1}), {1, int64_t{1} << 40});
  EXPECT_TRUE(throws([&] { scaled_dot_product_attention(query, ones({1, 1}), value); },
                     "scaled_dot_product_attention: "));
}

}  // namespace
}  // namespace tessera::harness
