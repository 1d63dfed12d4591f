// Attention with several heads and learned projections.
//
//   nn::MultiheadAttention attention(512, 8, {.batch_first = true});
//   Tensor y = attention.forward(x, x, x, {.need_weights = false}).attn_output;
//
// A true entry of a mask hides a key. multi_head_attention_forward describes the shapes.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/nn/linear.h"
#include "tessera/nn/module.h"
#include "tessera/ops/multi_head_attention_forward.h"

namespace tessera::nn {

struct MultiheadAttentionOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double dropout = 0;
  bool bias = true;
  bool add_bias_kv = false;
  bool add_zero_attn = false;
  // The widths of key and value, by default that of the query.
  std::optional<std::int64_t> kdim = std::nullopt;
  std::optional<std::int64_t> vdim = std::nullopt;
  // Inputs and output are [N, L, E] rather than [L, N, E].
  bool batch_first = false;
};

struct MultiheadAttentionCallOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  Tensor key_padding_mask = {};
  // Without the weights, memory grows linearly with the length.
  bool need_weights = true;
  Tensor attn_mask = {};
  bool average_attn_weights = true;
  bool is_causal = false;
  // Keys and values that are already projected: [N * num_heads, S, E / num_heads].
  Tensor static_k = {};
  Tensor static_v = {};
};

class MultiheadAttention : public Module {
 public:
  MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  MultiHeadAttentionForwardResult forward(const Tensor& query, const Tensor& key,
                                          const Tensor& value,
                                          const MultiheadAttentionCallOptions& options = {}) const;

  void reset_parameters() const;

  // If the three widths are equal, only the first is defined. Otherwise only the others are.
  Tensor& in_proj_weight = register_parameter("in_proj_weight", {});
  Tensor& q_proj_weight = register_parameter("q_proj_weight", {});
  Tensor& k_proj_weight = register_parameter("k_proj_weight", {});
  Tensor& v_proj_weight = register_parameter("v_proj_weight", {});

  Tensor& in_proj_bias = register_parameter("in_proj_bias", {});
  Tensor& bias_k = register_parameter("bias_k", {});
  Tensor& bias_v = register_parameter("bias_v", {});
  Linear& out_proj;

 private:
  std::int64_t num_heads_;
  MultiheadAttentionOptions options_;
};

}  // namespace tessera::nn
