// BERT, with the parameter names of Hugging Face's BertModel and BertForSequenceClassification.
//
//   const bert::Model model = bert::load_model("all-MiniLM-L6-v2");
//   const Tensor states = model.forward(ids, mask);  // [batch, length, hidden_size]

#pragma once

#include <cstdint>

#include "tessera/examples/bert/config.h"
#include "tessera/nn/dropout.h"
#include "tessera/nn/embedding.h"
#include "tessera/nn/layer_norm.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/module_list.h"

namespace bert {

namespace nn = tessera::nn;
using tessera::Tensor;

struct Embeddings : nn::Module {
  explicit Embeddings(const Config& config);
  Tensor forward(const Tensor& input_ids, const Tensor& token_type_ids) const;

  nn::Embedding& words;
  nn::Embedding& positions;
  nn::Embedding& token_types;
  nn::LayerNorm& norm;
  nn::Dropout& dropout;
};

struct SelfAttention : nn::Module {
  explicit SelfAttention(const Config& config);
  // `mask` is bool [batch, 1, 1, length], or undefined.
  Tensor forward(const Tensor& x, const Tensor& mask) const;

  std::int64_t heads;
  double dropout_p;
  nn::Linear& query;
  nn::Linear& key;
  nn::Linear& value;
};

// The end of either half of a layer: projects, adds what entered that half, and normalises.
struct Output : nn::Module {
  Output(const Config& config, std::int64_t in_features);
  Tensor forward(const Tensor& x, const Tensor& residual) const;

  nn::Linear& dense;
  nn::LayerNorm& norm;
  nn::Dropout& dropout;
};

struct Attention : nn::Module {
  explicit Attention(const Config& config);
  Tensor forward(const Tensor& x, const Tensor& mask) const;

  SelfAttention& self;
  Output& output;
};

struct Intermediate : nn::Module {
  explicit Intermediate(const Config& config);
  Tensor forward(const Tensor& x) const;

  Activation activation;
  nn::Linear& dense;
};

struct Layer : nn::Module {
  explicit Layer(const Config& config);
  Tensor forward(const Tensor& x, const Tensor& mask) const;

  Attention& attention;
  Intermediate& intermediate;
  Output& output;
};

struct Encoder : nn::Module {
  explicit Encoder(const Config& config);
  Tensor forward(Tensor x, const Tensor& mask) const;

  nn::ModuleList<Layer>& layers;
};

// Sums a sequence up from the state of its first token.
struct Pooler : nn::Module {
  explicit Pooler(const Config& config);
  Tensor forward(const Tensor& states) const;

  nn::Linear& dense;
};

struct Model : nn::Module {
  explicit Model(const Config& settings);

  // The last layer's states. The arguments are [batch, length]. The mask is zero or false for
  // padding. By default there is no padding, and every token has type 0.
  Tensor forward(const Tensor& input_ids, const Tensor& attention_mask = {},
                 const Tensor& token_type_ids = {}) const;

  Config config;
  Embeddings& embeddings;
  Encoder& encoder;
  Pooler& pooler;
};

struct Classifier : nn::Module {
  // Puts a new head on `body`.
  Classifier(Model body, std::int64_t classes);

  // Logits, [batch, classes].
  Tensor forward(const Tensor& input_ids, const Tensor& attention_mask = {},
                 const Tensor& token_type_ids = {}) const;

  Model& model;
  nn::Dropout& dropout;
  nn::Linear& head;
};

}  // namespace bert
