// Self-attention and a feed-forward block, each with a residual connection and a LayerNorm. The
// masks are those of MultiheadAttention.

#pragma once

#include <cstdint>

#include "tessera/nn/internal/transformer_layer.h"

namespace tessera::nn {

struct TransformerEncoderLayerCallOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  Tensor src_mask = {};
  Tensor src_key_padding_mask = {};
  bool is_causal = false;
};

class TransformerEncoderLayer : public internal::TransformerLayer {
 public:
  TransformerEncoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerLayerOptions& options = {})
      : TransformerLayer(d_model, nhead, options) {}

  Tensor forward(const Tensor& src, const TransformerEncoderLayerCallOptions& options = {}) const {
    const Tensor x = residual(src, norm1, dropout1, [&](const Tensor& y) {
      return attend(self_attn, y, y, options.src_mask, options.src_key_padding_mask,
                    options.is_causal);
    });
    return residual(x, norm2, dropout2, [&](const Tensor& y) {
      return linear2.forward(dropout.forward(widen_and_activate(linear1, y)));
    });
  }

  MultiheadAttention& self_attn = add_attention("self_attn");
  Linear& linear1 = add_widening("linear1");
  Dropout& dropout = add_dropout("dropout");
  Linear& linear2 = add_narrowing("linear2");
  LayerNorm& norm1 = add_norm("norm1");
  LayerNorm& norm2 = add_norm("norm2");
  Dropout& dropout1 = add_dropout("dropout1");
  Dropout& dropout2 = add_dropout("dropout2");
};

}  // namespace tessera::nn
