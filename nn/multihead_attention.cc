#include "tessera/nn/multihead_attention.h"

#include "tessera/core/internal/check.h"
#include "tessera/nn/init.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/transpose.h"

namespace tessera::nn {

using internal::check;

MultiheadAttention::MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                                       const MultiheadAttentionOptions& options) try
    : out_proj(register_module("out_proj", Linear(embed_dim, embed_dim, {.bias = options.bias}))),
      num_heads_(num_heads),
      options_(options) {
  check(embed_dim > 0 && num_heads > 0 && embed_dim % num_heads == 0,
        "embed_dim must be a positive multiple of num_heads, got ", embed_dim, " and ", num_heads);
  check(options.dropout >= 0 && options.dropout <= 1, "dropout must be in [0, 1], got ",
        options.dropout);
  const auto parameter = [](IntList shape) { return empty(shape, {.requires_grad = true}); };
  const std::int64_t kdim = options.kdim.value_or(embed_dim);
  const std::int64_t vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    in_proj_weight = parameter({3 * embed_dim, embed_dim});
  } else {
    q_proj_weight = parameter({embed_dim, embed_dim});
    k_proj_weight = parameter({embed_dim, kdim});
    v_proj_weight = parameter({embed_dim, vdim});
  }
  if (options.bias) in_proj_bias = parameter({3 * embed_dim});
  if (options.add_bias_kv) {
    bias_k = parameter({1, 1, embed_dim});
    bias_v = parameter({1, 1, embed_dim});
  }
  reset_parameters();
} catch (const Error& error) {
  internal::rethrow_from("MultiheadAttention", error);
}

void MultiheadAttention::reset_parameters() const {
  out_proj.reset_parameters();
  for (const Tensor& weight : {in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight}) {
    if (weight.defined()) init::xavier_uniform_(weight);
  }
  for (const Tensor& bias : {in_proj_bias, out_proj.bias}) {
    if (bias.defined()) init::zeros_(bias);
  }
  for (const Tensor& added : {bias_k, bias_v}) {
    if (added.defined()) init::xavier_normal_(added);
  }
}

MultiHeadAttentionForwardResult MultiheadAttention::forward(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const MultiheadAttentionCallOptions& options) const try {
  const auto swapped = [&](const Tensor& x) {
    return options_.batch_first && x.defined() && x.dim() == 3 ? transpose(x, 0, 1) : x;
  };
  // A tensor with several roles stays one tensor, so that it is converted once.
  const Tensor q = swapped(query);
  const Tensor k = key.is_same(query) ? q : swapped(key);
  const Tensor v = value.is_same(key) ? k : swapped(value);
  const auto [output, weights] = multi_head_attention_forward(
      q, k, v, out_proj.weight.size(0), num_heads_, in_proj_weight, in_proj_bias, bias_k, bias_v,
      options_.add_zero_attn, options_.dropout, out_proj.weight, out_proj.bias,
      {.training = is_training(),
       .key_padding_mask = options.key_padding_mask,
       .need_weights = options.need_weights,
       .attn_mask = options.attn_mask,
       .use_separate_proj_weight = !in_proj_weight.defined(),
       .q_proj_weight = q_proj_weight,
       .k_proj_weight = k_proj_weight,
       .v_proj_weight = v_proj_weight,
       .static_k = options.static_k,
       .static_v = options.static_v,
       .average_attn_weights = options.average_attn_weights,
       .is_causal = options.is_causal});
  return {swapped(output), weights};
} catch (const Error& error) {
  internal::rethrow_from("MultiheadAttention", error);
}

}  // namespace tessera::nn
