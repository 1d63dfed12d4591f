// The blocked kernels against the formula, on random shapes, strides and options.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/threads.h"
#include "tessera/ops/add.h"
#include "tessera/ops/amax.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/repeat_interleave.h"
#include "tessera/ops/scaled_dot_product_attention.h"
#include "tessera/ops/softmax.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/tril.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/settings.h"
#include "tessera/tests/ops/attention/outcome.h"

namespace tessera::harness {
namespace {

using std::int64_t;

struct Case {
  Ints weights;                // [batch, heads, L, S]
  std::vector<Tensor> inputs;  // query, key, value and mask
  ScaledDotProductAttentionOptions options;

  Tensor blocked(TensorList x) const {
    ScaledDotProductAttentionOptions all = options;
    all.attn_mask = x[3];
    return scaled_dot_product_attention(x[0], x[1], x[2], all);
  }

  Tensor by_formula(TensorList x) const {
    const auto per_head = [&](const Tensor& y) {
      return repeat_interleave(y, weights[1] / y.size(-3), {.dim = -3});
    };
    Tensor scores = mul(matmul(x[0], transpose(per_head(x[1]), -2, -1)),
                        options.scale.value_or(1 / std::sqrt(x[0].size(-1))));
    scores = expand(scores, weights);
    const Tensor mask =
        options.is_causal ? tril(ones(IntList(weights).last(2), {.dtype = DType::kBool})) : x[3];
    if (mask.defined()) {
      scores = mask.is_floating_point() ? add(scores, mask) : where(mask, scores, -kInf);
    }
    const Tensor sees_any = gt(amax(scores, -1, {.keepdim = true}), -kInf);
    const Tensor shares = where(sees_any, softmax(where(sees_any, scores, 0), -1), 0);
    return matmul(dropout(shares, options.dropout_p), per_head(x[2]));
  }

  Outcome outcome(bool create_graph = false) const {
    return outcome_of([&](TensorList x) { return blocked(x); }, inputs, create_graph);
  }

  Outcome expected() const {
    std::vector<Tensor> wide = inputs;
    for (Tensor& x : wide) {
      if (x.defined() && x.is_floating_point()) x = to(x, DType::kFloat64);
    }
    return outcome_of([&](TensorList x) { return by_formula(x); }, wide);
  }
};

class Cases {
 public:
  explicit Cases(std::uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + engine_() % (high - low + 1); }

  Case draw(int64_t batch, int64_t heads, int64_t queries, int64_t keys) {
    dtype_ = pick({DType::kFloat32, DType::kFloat32, DType::kFloat32, DType::kFloat64,
                   DType::kFloat64, DType::kFloat16, DType::kBFloat16});
    Case drawn = {.weights = {batch, heads, queries, keys}, .inputs = {}, .options = {}};
    const int64_t key_heads = pick({heads, heads, int64_t{1}, heads % 2 == 0 ? heads / 2 : heads});
    const int64_t key_width = width();
    const int64_t whole = between(0, 2);  // has the batch, which the others may lack
    const auto input = [&](int64_t which, int64_t own_heads, int64_t rows, int64_t columns) {
      const int64_t own_batch = which == whole || one_in(2) ? batch : 1;
      drawn.inputs.push_back(make(uniform({own_batch, own_heads, rows, columns}, -1, 1), dtype_));
    };
    input(0, heads, queries, key_width);
    input(1, key_heads, keys, key_width);
    input(2, key_heads, keys, width());
    drawn.options.is_causal = one_in(4);
    drawn.inputs.push_back(drawn.options.is_causal || one_in(4) ? Tensor() : mask(drawn.weights));
    drawn.options.enable_gqa = key_heads != heads;
    drawn.options.dropout_p = one_in(3) ? 0.25 : 0;
    if (one_in(3)) drawn.options.scale = 0.5;
    return drawn;
  }

 private:
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  int64_t width() { return one_in(2) ? between(1, 40) : pick({8, 16, 32, 64, 80, 136}); }

  Tensor make(const Input& input, DType dtype) {
    Tensor tensor = input.make(dtype, engine_());
    if (one_in(2)) return tensor;
    return with_layout(tensor, kStridedLayouts[engine_() % kStridedLayouts.size()]);
  }

  // Hides scattered keys and a run of them, which may be whole blocks or all.
  Tensor mask(IntList weights) {
    Ints sizes = weights.last(between(1, 4)).to_vector();
    for (int64_t& size : sizes) size = one_in(3) ? 1 : size;
    const int64_t first = between(0, weights.back());
    const int64_t end = one_in(2) ? weights.back() : between(first, weights.back());
    const bool adds = one_in(2);
    const Input terms = computed(sizes, [&](IntList at) -> Real {
      const bool hides = (at.back() >= first && at.back() < end) || one_in(8);
      if (!adds) return hides ? 0 : 1;
      return hides ? -kInf : between(-8, 8) / 4.0;
    });
    return make(terms, adds ? dtype_ : DType::kBool);
  }

  std::mt19937_64 engine_;
  DType dtype_ = DType::kFloat32;
};

// The gradient of a score is the difference of two sums over the width.
constexpr Tolerance kTolerance = {.relative = 8, .absolute = 64};

void check_case(const Case& drawn) {
  SCOPED_TRACE(internal::concat("weights ", drawn.weights, " in ", drawn.inputs[0].dtype()));
  const Outcome expected = drawn.expected();
  for_each_instruction_set([&] { expect_close(drawn.outcome(), expected, kTolerance); });
  expect_close(drawn.outcome(/*create_graph=*/true), expected, kTolerance);

  Outcome alone;
  with_num_threads(1, [&] { alone = drawn.outcome(); });
  with_num_threads(5, [&] { expect_identical(drawn.outcome(), alone); });
  manual_seed(7);
  EXPECT_TRUE(is_identical(drawn.blocked(drawn.inputs), alone[0])) << "without a graph";
}

// `count` cases with sizes up to these.
void check_cases(std::uint64_t seed, int count, IntList least, IntList most) {
  Cases cases(seed);
  for (int i = 0; i < count && !::testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE(internal::concat("case ", i));
    Ints sizes;
    for (int d = 0; d < 4; ++d) sizes.push_back(cases.between(least[d], most[d]));
    check_case(cases.draw(sizes[0], sizes[1], sizes[2], sizes[3]));
  }
}

TEST(BlockedAttention, FollowsTheFormulaOnShortSequences) {
  check_cases(1, 120, {1, 1, 1, 1}, {3, 6, 20, 20});
}

TEST(BlockedAttention, FollowsTheFormulaAcrossTiles) {
  check_cases(2, 30, {1, 1, 30, 60}, {2, 4, 150, 220});
}

TEST(BlockedAttention, FollowsTheFormulaWhenThreadsShareAHead) {
  check_cases(3, 10, {1, 1, 256, 256}, {1, 2, 560, 420});
}

TEST(BlockedAttention, FollowsTheFormulaWithManyMoreQueriesThanKeys) {
  check_cases(6, 12, {1, 1, 520, 1}, {1, 2, 1100, 40});
}

TEST(BlockedAttention, FollowsTheFormulaForOneQuery) {
  check_cases(4, 40, {1, 1, 1, 1}, {2, 10, 1, 200});
}

TEST(BlockedAttention, FollowsTheFormulaAcrossStretchesOfKeys) {
  check_cases(5, 8, {1, 1, 1, 3100}, {1, 2, 12, 6400});
}

}  // namespace
}  // namespace tessera::harness
