// multi_head_attention_forward without weights, which the record cannot hold, against that with.

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/gradcheck.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/memory.h"
#include "tessera/core/threads.h"
#include "tessera/ops/full.h"
#include "tessera/ops/multi_head_attention_forward.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/attention/outcome.h"

namespace tessera::harness {
namespace {

using std::int64_t;

// The tensors of a call, in a list that gradients can be taken for.
enum Slot : std::uint8_t {
  kQuery,
  kKey,
  kValue,
  kInWeight,
  kInBias,
  kBiasK,
  kBiasV,
  kOutWeight,
  kPadding,
  kPairs,
  kStaticK,
  kSlots,
};

struct Case {
  Case(int64_t queries, int64_t keys, IntList batch, int64_t head_count, int64_t head_width,
       DType dtype = DType::kFloat64)
      : heads(head_count) {
    const int64_t width = heads * head_width;
    const auto sequence = [&](int64_t length, std::uint64_t seed) {
      Ints sizes = {length, width};
      sizes.insert(sizes.begin() + 1, batch.begin(), batch.end());
      return uniform(sizes, -1, 1).make(dtype, seed);
    };
    tensors[kQuery] = sequence(queries, 1);
    tensors[kKey] = sequence(keys, 2);
    tensors[kValue] = sequence(keys, 3);
    tensors[kInWeight] = uniform({3 * width, width}, -0.5, 0.5).make(dtype, 4);
    tensors[kOutWeight] = uniform({width, width}, -0.5, 0.5).make(dtype, 5);
  }

  MultiHeadAttentionForwardResult run(TensorList x, bool need_weights) const {
    return multi_head_attention_forward(x[kQuery], x[kKey], x[kValue], x[kQuery].size(-1), heads,
                                        x[kInWeight], x[kInBias], x[kBiasK], x[kBiasV],
                                        add_zero_attn, dropout_p, x[kOutWeight], Tensor(),
                                        {.key_padding_mask = x[kPadding],
                                         .need_weights = need_weights,
                                         .attn_mask = x[kPairs],
                                         .static_k = x[kStaticK],
                                         .is_causal = is_causal});
  }

  Outcome outcome(bool need_weights) const {
    return outcome_of([&](TensorList x) { return run(x, need_weights).attn_output; }, tensors);
  }

  std::vector<Tensor> tensors = std::vector<Tensor>(kSlots);
  int64_t heads;
  bool add_zero_attn = false;
  double dropout_p = 0;
  bool is_causal = false;
};

Case draw_case(std::mt19937_64& engine) {
  const auto up_to = [&](int64_t most) -> int64_t { return 1 + engine() % most; };
  const auto real = [&](IntList sizes) {
    return uniform(sizes, -1, 1).make(DType::kFloat64, engine());
  };
  const auto any_mask = [&](IntList sizes) {
    return up_to(2) == 1 ? real(sizes) : mask(sizes).make(DType::kBool, engine());
  };
  const int64_t queries = up_to(80);
  const int64_t keys = up_to(120);
  const Ints batch = up_to(4) == 1 ? Ints{} : Ints{up_to(3)};
  const int64_t heads = up_to(3);
  const int64_t head_width = up_to(9);
  const int64_t all_heads = batch.empty() ? heads : batch[0] * heads;
  Case drawn(queries, keys, batch, heads, head_width);
  std::vector<Tensor>& x = drawn.tensors;
  if (up_to(2) == 1) x[kInBias] = real({3 * heads * head_width});
  if (up_to(3) == 1) {
    x[kBiasK] = real({1, 1, heads * head_width});
    x[kBiasV] = real({1, 1, heads * head_width});
  } else if (up_to(3) == 1) {
    x[kStaticK] = real({all_heads, keys, head_width});
  }
  if (up_to(2) == 1) x[kPadding] = any_mask(batch.empty() ? Ints{keys} : Ints{batch[0], keys});
  drawn.is_causal = up_to(3) == 1;
  if (drawn.is_causal) {
    x[kPairs] = computed({queries, keys}, [](IntList at) {
                  return at[1] > at[0] ? 1 : 0;
                }).make(DType::kBool);
  } else if (up_to(2) == 1) {
    x[kPairs] = any_mask(up_to(2) == 1 ? Ints{queries, keys} : Ints{all_heads, queries, keys});
  }
  drawn.add_zero_attn = up_to(3) == 1;
  drawn.dropout_p = up_to(3) == 1 ? 0.25 : 0;
  return drawn;
}

TEST(MultiHeadAttention, GivesTheSameWithAndWithoutWeights) {
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): the same cases every run
  for (int i = 0; i < 60 && !HasFailure(); ++i) {
    SCOPED_TRACE(internal::concat("case ", i));
    const Case drawn = draw_case(engine);
    // A gradient passes through six sums in a row.
    expect_close(drawn.outcome(false), drawn.outcome(true), {.absolute = 256});
    EXPECT_FALSE(drawn.run(drawn.tensors, false).attn_output_weights.defined());
  }
}

TEST(MultiHeadAttention, GivesZerosForASequenceOfPadding) {
  Case padded(3, 4, {2}, 2, 2);
  padded.tensors[kPadding] = tensor({{false, false, true, true}, {true, true, true, true}});
  const Tensor weights = padded.run(padded.tensors, true).attn_output_weights;
  EXPECT_TRUE(is_close(narrow(weights, 0, 1, 1), full({1, 3, 4}, 0.0), kExact));
  for (const bool need_weights : {false, true}) {
    const Outcome outcome = padded.outcome(need_weights);
    EXPECT_TRUE(is_close(narrow(outcome[0], 1, 1, 1), full({3, 1, 4}, 0.0), kExact));
    for (const Tensor& y : outcome) EXPECT_TRUE(std::isfinite(sum(y).item<double>()));
  }
}

TEST(MultiHeadAttention, DifferentiatesTwiceWithoutWeights) {
  const Case small(2, 3, {2}, 2, 1);
  const std::vector<Slot> slots = {kQuery, kKey, kValue, kInWeight, kOutWeight};
  std::vector<Tensor> inputs;
  inputs.reserve(slots.size());
  for (const Slot slot : slots) inputs.push_back(small.tensors[slot].requires_grad_());
  const auto function = [&](TensorList given) -> std::vector<Tensor> {
    std::vector<Tensor> x = small.tensors;
    for (std::size_t i = 0; i < slots.size(); ++i) x[slots[i]] = given[i];
    return {small.run(x, false).attn_output};
  };
  EXPECT_TRUE(autograd::gradgradcheck(function, inputs));
}

TEST(MultiHeadAttention, CopiesNoHeadsWithoutWeights) {
  const ThreadLimitGuard one_thread(1);
  const Case large(64, 64, {128}, 2, 32, DType::kFloat32);
  const int64_t bytes = large.tensors[kQuery].numel() * 4;
  const auto peak_of = [&](const auto& action) {
    const int64_t before = memory_stats().allocated_bytes;
    reset_peak_memory_stats();
    action();
    return static_cast<double>(memory_stats().peak_allocated_bytes - before) / bytes;
  };
  // Three projections and the heads, and then the gradients of those.
  EXPECT_LT(peak_of([&] { large.run(large.tensors, false); }), 4.5);
  large.tensors[kInWeight].requires_grad_();
  EXPECT_LT(peak_of([&] { sum(large.run(large.tensors, false).attn_output).backward(); }), 9.5);
}

}  // namespace
}  // namespace tessera::harness
