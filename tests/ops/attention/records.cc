#include <cstdint>
#include <optional>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/attention/reference.h"

namespace tessera::harness {
namespace {

// Scores of a few units. Their rounding errors are what the weights are off by.
Input unit(IntList sizes) { return uniform(sizes, -1, 1); }

OPERATOR_RECORD(scaled_dot_product_attention) {
  // Each element is a sum of terms of either sign.
  op.dtypes(kFloating).reference(reference_scaled_dot_product_attention).tolerance({.absolute = 4});

  const Input query = unit({2, 2, 5, 3});
  const Input key = unit({2, 2, 4, 3});
  const Input value = unit({2, 2, 4, 2});
  op.sample({query, key, value});
  op.sample({query, key, value, {"is_causal", true}, {"scale", -0.7}});
  op.sample({query, key, value, mask({2, 1, 5, 4})});
  op.sample({query, key, value, mask({5, 1})});
  for (const Ints& sizes : {Ints{}, Ints{4}, Ints{5, 1}, Ints{2, 1, 1, 4}, Ints{2, 5, 4}}) {
    op.sample({query, key, value, unit(sizes)});
  }
  op.sample({query, key, value, unit({5, 4}).as(DType::kFloat16)});
  op.sample({query, key, value, unit({4}).as(DType::kFloat64)});
  op.sample({unit({3, 8}), unit({7, 8}), unit({7, 8}), {"is_causal", true}});
  op.sample({unit({3, 2, 4}), unit({2, 1, 3, 4}), unit({2, 1, 1, 3, 2})});
  op.sample({unit({2, 4, 1, 4}),
             unit({2, 2, 5, 4}),
             unit({2, 2, 5, 3}),
             unit({4, 1, 5}),
             {"enable_gqa", true}});
  op.sample({unit({6, 2, 2}), unit({2, 3, 2}), unit({3, 3, 2}), {"enable_gqa", true}});
  op.sample({unit({3, 2}), literal({{1, 0}, {kNaN, kInf}, {0, 1}}), literal({{1}, {kNaN}, {2}}),
             literal({{0, -kInf, 1}, {-kInf, -kInf, -kInf}, {0, 0, 0}})});
  op.sample({unit({1, 130, 8}), unit({1, 140, 8}), unit({1, 140, 16}), {"is_causal", true}})
      .dtypes(DType::kFloat32);
  op.sample({unit({3, 1, 8}), unit({4200, 8}), unit({4200, 3})}).dtypes(DType::kFloat32);
  op.sample({unit({0, 3, 4}), unit({2, 4}), unit({2, 4})});
  op.sample({unit({0, 4}), unit({2, 4}), unit({2, 4})});
  op.sample({unit({3, 4}), unit({0, 4}), unit({0, 2})});
  op.sample({unit({3, 0}), unit({2, 0}), unit({2, 2})});
  op.sample({unit({3, 4}), unit({2, 4}), unit({2, 0})});

  op.error({unit({}), key, value}, "query must have shape [..., L, E], got []");
  op.error({query, unit({2, 2, 4, 7}), value},
           "key must have shape [..., S, E] with E = 3 (the width of query), got [2, 2, 4, 7]");
  op.error({query, key, unit({2, 2, 3, 2})},
           "value must have shape [..., S, Ev] with S = 4 (the length of key), got [2, 2, 3, 2]");
  op.error({query, unit({3, 4, 3}), value},
           "key must have leading dimensions that broadcast with [2, 2], got shape [3, 4, 3]");
  op.error({query, key, value.as(DType::kFloat64)},
           "value must have dtype float32 (that of query), got float64");
  op.error({query, key, value, unit({3, 2, 2, 5, 4})},
           "attn_mask must broadcast to [2, 2, 5, 4] (the shape of the weights), got shape");
  op.error({query, key, value, indices({5, 4}, 2)},
           "attn_mask must have dtype bool or a floating-point one, got int64");
  op.error({query, key, value, mask({5, 4}), {"is_causal", true}},
           "attn_mask must be None if is_causal is true");
  op.error({query, key, value, {"dropout_p", 1.5}}, "dropout_p must be");
  op.error({unit({5, 3}), key, value, {"enable_gqa", true}},
           "query must have shape [..., heads, L, E], got [5, 3]");
  op.error({unit({3, 5, 3}), key, value, {"enable_gqa", true}},
           "key must have a number of heads that divides 3 (that of query)");
}

OPERATOR_RECORD(multi_head_attention_forward) {
  // Four products in a row.
  op.dtypes(kFloating).reference(reference_multi_head_attention).tolerance({.absolute = 8});

  constexpr std::nullopt_t kNone = std::nullopt;
  const Input q = unit({3, 2, 4});
  const Input k = unit({2, 2, 4});
  const Input in = unit({12, 4});
  const Input out = unit({4, 4});
  const Input row = unit({4});
  const Input heads = unit({4, 3, 2});
  op.sample({q, k, k, 4, 2, in, unit({12}), kNone, kNone, false, 0.0, out, row});
  op.sample({q,
             k,
             k,
             4,
             2,
             in,
             kNone,
             unit({1, 1, 4}),
             row,
             true,
             0.5,
             out,
             kNone,
             {"training", false},
             {"key_padding_mask", mask({2, 2})},
             {"attn_mask", unit({3, 2})},
             {"average_attn_weights", false}});
  op.sample({q,
             unit({2, 2, 3}),
             unit({2, 2, 1}),
             4,
             1,
             kNone,
             unit({12}),
             kNone,
             kNone,
             false,
             0.0,
             unit({3, 4}),
             kNone,
             {"use_separate_proj_weight", true},
             {"q_proj_weight", out},
             {"k_proj_weight", unit({4, 3})},
             {"v_proj_weight", unit({4, 1})},
             {"key_padding_mask", mask({2, 2})},
             {"attn_mask", mask({2, 3, 2})}});
  op.sample({q,
             k,
             k,
             4,
             2,
             in,
             kNone,
             kNone,
             kNone,
             true,
             0.0,
             out,
             kNone,
             {"static_k", heads},
             {"static_v", heads},
             {"key_padding_mask", unit({2, 3})},
             {"attn_mask", unit({4, 3, 3})}});
  op.sample({unit({3, 4}),
             unit({2, 4}),
             unit({2, 4}),
             4,
             2,
             in,
             kNone,
             kNone,
             kNone,
             false,
             0.0,
             out,
             kNone,
             {"static_v", unit({2, 2, 2})},
             {"key_padding_mask", unit({2})},
             {"attn_mask", mask({2, 3, 2})}});
  op.sample({unit({0, 2, 4}), k, k, 4, 2, in, kNone, kNone, kNone, false, 0.0, out, row});
  op.sample(
      {q, unit({0, 2, 4}), unit({0, 2, 4}), 4, 2, in, kNone, kNone, kNone, false, 0.0, out, row});
  const Input tall = unit({130, 1, 4});
  op.sample({tall,
             tall,
             tall,
             4,
             2,
             in,
             kNone,
             kNone,
             kNone,
             false,
             0.0,
             out,
             kNone,
             {"average_attn_weights", false}})
      .dtypes(DType::kFloat32);

  const auto with_inputs = [&](const Input& query, const Input& key, const Input& value,
                               std::int64_t num_heads, const char* message) {
    op.error({query, key, value, 4, num_heads, in, kNone, kNone, kNone, false, 0.0, out, kNone},
             message);
  };
  with_inputs(unit({}), k, k, 2, "query must have shape [L, N, E] or [L, E] with E = 4");
  with_inputs(q, unit({2, 3, 4}), k, 2, "key must have shape [S, N, kdim] with N = 2");
  with_inputs(unit({3, 4}), k, k, 2, "key must have shape [S, kdim], since query has no batch");
  with_inputs(q, k, q, 2, "value must have the leading sizes of key, [2, 2], and a width");
  with_inputs(q, k, unit({2, 2, 5}), 2, "value must have a width of 4 (that of query) without");
  with_inputs(q, k, k, 3, "num_heads must be positive and divide 4 (the width of query), got 3");
  with_inputs(q, k, k, 0, "num_heads must be positive");

  const auto with_option = [&](const Argument& option, const char* message) {
    op.error({q, k, k, 4, 2, in, kNone, kNone, kNone, false, 0.0, out, kNone, option}, message);
  };
  with_option({"use_separate_proj_weight", true}, "q_proj_weight must be given with");
  with_option({"static_k", heads}, "static_k must have shape [4, 2, 2]");
  with_option({"key_padding_mask", mask({2, 3})},
              "key_padding_mask must have shape [2, 2] ([N, S]), got [2, 3]");
  with_option({"key_padding_mask", indices({2, 2}, 2)}, "key_padding_mask must have dtype bool or");
  with_option({"attn_mask", mask({2, 3, 2})},
              "attn_mask must have shape [3, 2] ([L, S]) or [4, 3, 2] ([N * num_heads, L, S])");
  with_option({"is_causal", true}, "attn_mask must be given with is_causal");

  op.error({q, k, k, 4, 2, kNone, kNone, kNone, kNone, false, 0.0, out, kNone},
           "in_proj_weight must be given without use_separate_proj_weight");
  op.error({q, k, k, 4, 2, out, kNone, kNone, kNone, false, 0.0, out, kNone},
           "in_proj_weight must have shape [12, 4] ([3E, E]), got [4, 4]");
  op.error({q, k, k, 4, 2, in, row, kNone, kNone, false, 0.0, out, kNone},
           "in_proj_bias must have shape [12] ([3E]), got [4]");
  op.error({q, k, k, 4, 2, in, kNone, row, kNone, false, 0.0, out, kNone},
           "bias_k and bias_v must be given together, got only bias_k");
  op.error({q, k, k, 4, 2, in, kNone, row, unit({4, 1}), false, 0.0, out, kNone},
           "bias_v must have shape [1, 1, E] or [E] with E = 4, got [4, 1]");
  op.error({q, q, q, 4, 2, in, kNone, row, row, false, 0.0, out, kNone, {"static_k", heads}},
           "bias_k must be None if static_k is given");
  op.error({q, k, k, 4, 2, in, kNone, kNone, kNone, false, -0.1, out, kNone}, "dropout_p must be");
  op.error({q, k, k, 4, 2, in, kNone, kNone, kNone, false, 0.0, unit({4, 3}), kNone},
           "out_proj_weight must have shape [4, 4]");
  op.error({q, k, k, 4, 2, in, kNone, kNone, kNone, false, 0.0, out, row.as(DType::kFloat64)},
           "out_proj_bias must have dtype float32 (that of query), got float64");
}

}  // namespace
}  // namespace tessera::harness
