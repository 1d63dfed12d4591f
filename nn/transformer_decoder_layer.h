// Self-attention, attention to an encoder's output, and a feed-forward block, each with a residual
// connection and a LayerNorm. The masks are those of MultiheadAttention.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/transformer_layer.h"

namespace tessera::nn {

struct TransformerDecoderLayerCallOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  Tensor tgt_mask = {};
  Tensor memory_mask = {};
  Tensor tgt_key_padding_mask = {};
  Tensor memory_key_padding_mask = {};
  bool tgt_is_causal = false;
  bool memory_is_causal = false;
};

class TransformerDecoderLayer : public internal::TransformerLayer {
 public:
  TransformerDecoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerLayerOptions& options = {})
      : TransformerLayer(d_model, nhead, options) {}

  Tensor forward(const Tensor& tgt, const Tensor& memory,
                 const TransformerDecoderLayerCallOptions& options = {}) const {
    Tensor x = residual(tgt, norm1, dropout1, [&](const Tensor& y) {
      return attend(self_attn, y, y, options.tgt_mask, options.tgt_key_padding_mask,
                    options.tgt_is_causal);
    });
    x = residual(x, norm2, dropout2, [&](const Tensor& y) {
      return attend(multihead_attn, y, memory, options.memory_mask, options.memory_key_padding_mask,
                    options.memory_is_causal);
    });
    return residual(x, norm3, dropout3, [&](const Tensor& y) {
      return linear2.forward(dropout.forward(widen_and_activate(linear1, y)));
    });
  }

  MultiheadAttention& self_attn = add_attention("self_attn");
  MultiheadAttention& multihead_attn = add_attention("multihead_attn");
  Linear& linear1 = add_widening("linear1");
  Dropout& dropout = add_dropout("dropout");
  Linear& linear2 = add_narrowing("linear2");
  LayerNorm& norm1 = add_norm("norm1");
  LayerNorm& norm2 = add_norm("norm2");
  LayerNorm& norm3 = add_norm("norm3");
  Dropout& dropout1 = add_dropout("dropout1");
  Dropout& dropout2 = add_dropout("dropout2");
  Dropout& dropout3 = add_dropout("dropout3");
};

}  // namespace tessera::nn
