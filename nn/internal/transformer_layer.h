// What the encoder and decoder layers share.

#pragma once

#include <cstdint>
#include <utility>
#include <variant>

#include "tessera/nn/dropout.h"
#include "tessera/nn/layer_norm.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/multihead_attention.h"
#include "tessera/nn/transformer_layer_options.h"
#include "tessera/ops/add.h"
#include "tessera/ops/gelu.h"  // which users of the layers may rely on
#include "tessera/ops/linear_gelu.h"
#include "tessera/ops/linear_relu.h"
#include "tessera/ops/relu.h"  // which users of the layers may rely on

namespace tessera::internal {

class TransformerLayer : public nn::Module {
 protected:
  TransformerLayer(std::int64_t d_model, std::int64_t nhead, nn::TransformerLayerOptions options)
      : d_model_(d_model), nhead_(nhead), options_(std::move(options)) {}

  nn::MultiheadAttention& add_attention(const char* name) {
    return register_module(name, nn::MultiheadAttention(d_model_, nhead_,
                                                        {.dropout = options_.dropout,
                                                         .bias = options_.bias,
                                                         .batch_first = options_.batch_first}));
  }
  nn::Linear& add_widening(const char* name) {
    return register_module(name,
                           nn::Linear(d_model_, options_.dim_feedforward, {.bias = options_.bias}));
  }
  nn::Linear& add_narrowing(const char* name) {
    return register_module(name,
                           nn::Linear(options_.dim_feedforward, d_model_, {.bias = options_.bias}));
  }
  nn::LayerNorm& add_norm(const char* name) {
    return register_module(
        name, nn::LayerNorm(d_model_, {.eps = options_.layer_norm_eps, .bias = options_.bias}));
  }
  nn::Dropout& add_dropout(const char* name) {
    return register_module(name, nn::Dropout(options_.dropout));
  }

  // x plus its image under `block`, normalised before or after.
  template <typename Block>
  Tensor residual(const Tensor& x, const nn::LayerNorm& norm, const nn::Dropout& dropout,
                  const Block& block) const {
    if (options_.norm_first) return x + dropout.forward(block(norm.forward(x)));
    return norm.forward(x + dropout.forward(block(x)));
  }

  static Tensor attend(const nn::MultiheadAttention& attention, const Tensor& x,
                       const Tensor& memory, const Tensor& mask, const Tensor& key_padding_mask,
                       bool is_causal) {
    return attention
        .forward(x, memory, memory,
                 {.key_padding_mask = key_padding_mask,
                  .need_weights = false,
                  .attn_mask = mask,
                  .is_causal = is_causal})
        .attn_output;
  }

  Tensor widen_and_activate(const nn::Linear& layer, const Tensor& x) const {
    const auto* const named = std::get_if<nn::Activation>(&options_.activation);
    if (named == nullptr) return std::get<1>(options_.activation)(layer.forward(x));
    return *named == nn::Activation::kRelu ? linear_relu(x, layer.weight, layer.bias)
                                           : linear_gelu(x, layer.weight, layer.bias);
  }

 private:
  std::int64_t d_model_;
  std::int64_t nhead_;
  nn::TransformerLayerOptions options_;
};

}  // namespace tessera::internal
