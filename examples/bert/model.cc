#include "tessera/examples/bert/model.h"

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "tessera/nn/init.h"
#include "tessera/ops/add.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/linear_gelu.h"
#include "tessera/ops/linear_relu.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/scaled_dot_product_attention.h"
#include "tessera/ops/select.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/unflatten.h"

namespace bert {
namespace {

nn::Linear make_linear(const Config& config, std::int64_t in_features, std::int64_t out_features) {
  nn::Linear layer(in_features, out_features);
  nn::init::normal_(layer.weight, {.std = config.initializer_range});
  nn::init::zeros_(layer.bias);
  return layer;
}

nn::Linear make_square(const Config& config) {
  return make_linear(config, config.hidden_size, config.hidden_size);
}

nn::Embedding make_table(const Config& config, std::int64_t rows,
                         std::optional<std::int64_t> padding = std::nullopt) {
  nn::Embedding table(rows, config.hidden_size, {.padding_idx = padding});
  nn::init::normal_(table.weight, {.std = config.initializer_range});
  if (padding) nn::init::zeros_(select(table.weight.detach(), 0, *padding));
  return table;
}

nn::LayerNorm make_norm(const Config& config) {
  return nn::LayerNorm({config.hidden_size}, {.eps = config.layer_norm_eps});
}

void check_inputs(const Config& config, const Tensor& ids, const Tensor& mask,
                  const Tensor& types) {
  if (ids.dim() != 2 || ids.size(1) < 1 || ids.size(1) > config.max_position_embeddings) {
    throw std::invalid_argument(
        "input_ids must have shape [batch, length] with a length from 1 to " +
        std::to_string(config.max_position_embeddings) + ", got " + to_string(ids.sizes()));
  }
  for (const Tensor& other : {mask, types}) {
    if (other.defined() && other.sizes() != ids.sizes()) {
      throw std::invalid_argument(
          "attention_mask and token_type_ids must have the shape of input_ids, " +
          to_string(ids.sizes()) + ", got " + to_string(other.sizes()));
    }
  }
}

}  // namespace

Embeddings::Embeddings(const Config& config)
    : words(register_module("word_embeddings",
                            make_table(config, config.vocab_size, config.pad_token_id))),
      positions(register_module("position_embeddings",
                                make_table(config, config.max_position_embeddings))),
      token_types(
          register_module("token_type_embeddings", make_table(config, config.type_vocab_size))),
      norm(register_module("LayerNorm", make_norm(config))),
      dropout(register_module("dropout", nn::Dropout(config.hidden_dropout_prob))) {}

Tensor Embeddings::forward(const Tensor& input_ids, const Tensor& token_type_ids) const {
  const Tensor types = token_type_ids.defined() ? token_types.forward(token_type_ids)
                                                : select(token_types.weight, 0, 0);
  const Tensor places = narrow(positions.weight, 0, 0, input_ids.size(1));
  return dropout.forward(norm.forward(add_(words.forward(input_ids), types + places)));
}

SelfAttention::SelfAttention(const Config& config)
    : heads(config.num_attention_heads),
      dropout_p(config.attention_probs_dropout_prob),
      query(register_module("query", make_square(config))),
      key(register_module("key", make_square(config))),
      value(register_module("value", make_square(config))) {
  if (heads < 1 || config.hidden_size % heads != 0) {
    throw std::invalid_argument("num_attention_heads must divide hidden_size, " +
                                std::to_string(config.hidden_size) + ", got " +
                                std::to_string(heads));
  }
}

Tensor SelfAttention::forward(const Tensor& x, const Tensor& mask) const {
  const auto in_heads = [&](const nn::Linear& projection) {
    return transpose(unflatten(projection.forward(x), 2, {heads, x.size(2) / heads}), 1, 2);
  };
  const Tensor q = in_heads(query);
  const Tensor k = in_heads(key);
  const Tensor v = in_heads(value);
  const Tensor mixed = scaled_dot_product_attention(
      q, k, v, {.attn_mask = mask, .dropout_p = is_training() ? dropout_p : 0});
  return flatten(transpose(mixed, 1, 2), {.start_dim = 2});
}

Output::Output(const Config& config, std::int64_t in_features)
    : dense(register_module("dense", make_linear(config, in_features, config.hidden_size))),
      norm(register_module("LayerNorm", make_norm(config))),
      dropout(register_module("dropout", nn::Dropout(config.hidden_dropout_prob))) {}

Tensor Output::forward(const Tensor& x, const Tensor& residual) const {
  return norm.forward(add_(dropout.forward(dense.forward(x)), residual));
}

Attention::Attention(const Config& config)
    : self(register_module("self", SelfAttention(config))),
      output(register_module("output", Output(config, config.hidden_size))) {}

Tensor Attention::forward(const Tensor& x, const Tensor& mask) const {
  return output.forward(self.forward(x, mask), x);
}

Intermediate::Intermediate(const Config& config)
    : activation(config.hidden_act),
      dense(register_module("dense",
                            make_linear(config, config.hidden_size, config.intermediate_size))) {}

Tensor Intermediate::forward(const Tensor& x) const {
  using tessera::GeluMode;
  if (activation == Activation::kRelu) return linear_relu(x, dense.weight, dense.bias);
  const GeluMode mode = activation == Activation::kGelu ? GeluMode::kNone : GeluMode::kTanh;
  return linear_gelu(x, dense.weight, {.bias = dense.bias, .approximate = mode});
}

Layer::Layer(const Config& config)
    : attention(register_module("attention", Attention(config))),
      intermediate(register_module("intermediate", Intermediate(config))),
      output(register_module("output", Output(config, config.intermediate_size))) {}

Tensor Layer::forward(const Tensor& x, const Tensor& mask) const {
  const Tensor attended = attention.forward(x, mask);
  return output.forward(intermediate.forward(attended), attended);
}

Encoder::Encoder(const Config& config) : layers(register_module("layer", nn::ModuleList<Layer>())) {
  for (std::int64_t i = 0; i < config.num_hidden_layers; ++i) layers.append(Layer(config));
}

Tensor Encoder::forward(Tensor x, const Tensor& mask) const {
  for (const Layer& layer : layers) x = layer.forward(x, mask);
  return x;
}

Pooler::Pooler(const Config& config) : dense(register_module("dense", make_square(config))) {}

Tensor Pooler::forward(const Tensor& states) const {
  return tanh(dense.forward(select(states, 1, 0)));
}

Model::Model(const Config& settings)
    : config(settings),
      embeddings(register_module("embeddings", Embeddings(config))),
      encoder(register_module("encoder", Encoder(config))),
      pooler(register_module("pooler", Pooler(config))) {}

Tensor Model::forward(const Tensor& input_ids, const Tensor& attention_mask,
                      const Tensor& token_type_ids) const {
  check_inputs(config, input_ids, attention_mask, token_type_ids);
  Tensor mask;
  if (attention_mask.defined()) {
    mask = reshape(tessera::to(attention_mask, tessera::DType::kBool),
                   {input_ids.size(0), 1, 1, input_ids.size(1)});
  }
  return encoder.forward(embeddings.forward(input_ids, token_type_ids), mask);
}

Classifier::Classifier(Model body, std::int64_t classes)
    : model(register_module("bert", std::move(body))),
      dropout(register_module("dropout", nn::Dropout(model.config.classifier_dropout.value_or(
                                             model.config.hidden_dropout_prob)))),
      head(register_module("classifier",
                           make_linear(model.config, model.config.hidden_size, classes))) {
  train(model.is_training());
}

Tensor Classifier::forward(const Tensor& input_ids, const Tensor& attention_mask,
                           const Tensor& token_type_ids) const {
  const Tensor states = model.forward(input_ids, attention_mask, token_type_ids);
  return head.forward(dropout.forward(model.pooler.forward(states)));
}

}  // namespace bert
