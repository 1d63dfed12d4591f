// The settings of an encoder, by the names and with the defaults of Hugging Face's config.json.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace bert {

enum class Activation : std::uint8_t { kGelu, kGeluTanh, kRelu };

struct Config {
  std::int64_t vocab_size = 30522;
  std::int64_t hidden_size = 768;
  std::int64_t num_hidden_layers = 12;
  std::int64_t num_attention_heads = 12;
  std::int64_t intermediate_size = 3072;
  std::int64_t max_position_embeddings = 512;
  std::int64_t type_vocab_size = 2;
  std::optional<std::int64_t> pad_token_id = 0;
  Activation hidden_act = Activation::kGelu;
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  std::optional<double> classifier_dropout = std::nullopt;  // by default, hidden_dropout_prob
  double initializer_range = 0.02;
  double layer_norm_eps = 1e-12;
};

// Throws for a setting that is out of range, or that would make the model compute something else.
Config read_config(const std::filesystem::path& path);

// The config.json of a BertForSequenceClassification.
std::string classifier_json(const Config& config, std::int64_t classes);

}  // namespace bert
