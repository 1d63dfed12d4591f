// MultiheadAttention and the Transformer layers.

#include <tuple>

#include "tessera/nn/multihead_attention.h"
#include "tessera/nn/tanh.h"
#include "tessera/nn/transformer_decoder_layer.h"
#include "tessera/nn/transformer_encoder_layer.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

// Takes query, key, value, key_padding_mask, attn_mask, static_k and static_v.
TESSERA_CATALOG(MultiheadAttention) {
  nn::MultiheadAttentionOptions options;
  arguments.read("dropout", options.dropout);
  arguments.read("bias", options.bias);
  arguments.read("add_bias_kv", options.add_bias_kv);
  arguments.read("add_zero_attn", options.add_zero_attn);
  arguments.read("kdim", options.kdim);
  arguments.read("vdim", options.vdim);
  arguments.read("batch_first", options.batch_first);
  nn::MultiheadAttentionCallOptions call;
  arguments.read("need_weights", call.need_weights);
  arguments.read("average_attn_weights", call.average_attn_weights);
  arguments.read("is_causal", call.is_causal);
  return instance(nn::MultiheadAttention(arguments.get<std::int64_t>("embed_dim"),
                                         arguments.get<std::int64_t>("num_heads"), options),
                  [call](const auto& module, TensorList inputs) {
                    std::vector<Tensor> x = inputs.to_vector();
                    x.resize(7);
                    nn::MultiheadAttentionCallOptions all = call;
                    std::tie(all.key_padding_mask, all.attn_mask, all.static_k, all.static_v) =
                        std::tie(x[3], x[4], x[5], x[6]);
                    const auto [output, weights] = module.forward(x[0], x[1], x[2], all);
                    return std::vector{output, weights};
                  });
}

template <typename Layer>
Layer transformer_layer(Arguments& arguments) {
  nn::TransformerLayerOptions options;
  arguments.read("dim_feedforward", options.dim_feedforward);
  arguments.read("dropout", options.dropout);
  arguments.read("layer_norm_eps", options.layer_norm_eps);
  arguments.read("batch_first", options.batch_first);
  arguments.read("norm_first", options.norm_first);
  arguments.read("bias", options.bias);
  const auto activation = arguments.get("activation", std::string());
  if (activation == "gelu") options.activation = nn::Activation::kGelu;
  if (activation == "tanh") options.activation = nn::Tanh::forward;
  return Layer(arguments.get<std::int64_t>("d_model"), arguments.get<std::int64_t>("nhead"),
               options);
}

TESSERA_CATALOG(TransformerEncoderLayer) {
  return instance(transformer_layer<nn::TransformerEncoderLayer>(arguments),
                  [](const auto& layer, TensorList x) {
                    return layer.forward(x[0], {.src_mask = x[1], .src_key_padding_mask = x[2]});
                  });
}

TESSERA_CATALOG(TransformerDecoderLayer) {
  return instance(transformer_layer<nn::TransformerDecoderLayer>(arguments),
                  [](const auto& layer, TensorList x) {
                    return layer.forward(x[0], x[1],
                                         {.tgt_mask = x[2],
                                          .memory_mask = x[3],
                                          .tgt_key_padding_mask = x[4],
                                          .memory_key_padding_mask = x[5]});
                  });
}

}  // namespace
}  // namespace tessera::internal::catalog
