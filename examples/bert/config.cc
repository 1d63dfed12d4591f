#include "tessera/examples/bert/config.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>
#include <string>

#include "nlohmann/json.hpp"

namespace bert {
namespace {

using Json = nlohmann::json;

template <typename T>
struct Setting {
  const char* name;
  T Config::* member;
};

constexpr auto kSizes = std::to_array<Setting<std::int64_t>>({
    {"vocab_size", &Config::vocab_size},
    {"hidden_size", &Config::hidden_size},
    {"num_hidden_layers", &Config::num_hidden_layers},
    {"num_attention_heads", &Config::num_attention_heads},
    {"intermediate_size", &Config::intermediate_size},
    {"max_position_embeddings", &Config::max_position_embeddings},
    {"type_vocab_size", &Config::type_vocab_size},
});

constexpr auto kFractions = std::to_array<Setting<double>>({
    {"hidden_dropout_prob", &Config::hidden_dropout_prob},
    {"attention_probs_dropout_prob", &Config::attention_probs_dropout_prob},
    {"initializer_range", &Config::initializer_range},
    {"layer_norm_eps", &Config::layer_norm_eps},
});

struct ActivationName {
  const char* name;
  Activation activation;
};

constexpr auto kActivations = std::to_array<ActivationName>({
    {"gelu", Activation::kGelu},
    {"gelu_new", Activation::kGeluTanh},
    {"gelu_pytorch_tanh", Activation::kGeluTanh},
    {"relu", Activation::kRelu},
});

constexpr std::int64_t kLargestSize = 1'000'000'000;

[[noreturn]] void refuse(const Json& json, const char* name, const std::string& expected) {
  const Json& value = json.at(name);
  const std::string got =
      value.is_structured() ? std::string("an ") + value.type_name() : value.dump();
  throw std::runtime_error(std::string(name) + " must be " + expected + ", got " + got);
}

bool has(const Json& json, const char* name) {
  return json.contains(name) && !json.at(name).is_null();
}

std::int64_t integer(const Json& json, const char* name, std::int64_t least, std::int64_t most) {
  const Json& value = json.at(name);
  if (!value.is_number_integer() || value.get<double>() < least || value.get<double>() > most) {
    refuse(json, name, "an integer from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return value.get<std::int64_t>();
}

double fraction(const Json& json, const char* name) {
  const Json& value = json.at(name);
  if (!value.is_number() || value.get<double>() < 0 || value.get<double>() > 1) {
    refuse(json, name, "a number from 0 to 1");
  }
  return value.get<double>();
}

Activation activation(const Json& json) {
  for (const ActivationName& known : kActivations) {
    if (json.at("hidden_act") == known.name) return known.activation;
  }
  refuse(json, "hidden_act", "gelu, gelu_new, gelu_pytorch_tanh or relu");
}

void check_is_supported(const Json& json) {
  const auto require = [&](const char* name, const Json& only) {
    if (has(json, name) && json.at(name) != only) {
      refuse(json, name, only.dump() + " (no other is supported)");
    }
  };
  require("model_type", "bert");
  require("position_embedding_type", "absolute");
  require("is_decoder", false);
  require("add_cross_attention", false);
  require("pruned_heads", Json::object());
  for (const char* name : {"auto_map", "quantization_config"}) {
    if (has(json, name)) throw std::runtime_error(std::string(name) + " is not supported");
  }
}

Config from_json(const Json& json) {
  if (!json.is_object()) throw std::runtime_error("expected a JSON object");
  check_is_supported(json);
  Config config;
  for (const auto& [name, member] : kSizes) {
    if (has(json, name)) config.*member = integer(json, name, 1, kLargestSize);
  }
  for (const auto& [name, member] : kFractions) {
    if (has(json, name)) config.*member = fraction(json, name);
  }
  if (has(json, "hidden_act")) config.hidden_act = activation(json);
  if (has(json, "classifier_dropout")) {
    config.classifier_dropout = fraction(json, "classifier_dropout");
  }
  if (has(json, "pad_token_id")) {
    config.pad_token_id = integer(json, "pad_token_id", 0, config.vocab_size - 1);
  } else if (json.contains("pad_token_id")) {
    config.pad_token_id = std::nullopt;
  }
  return config;
}

}  // namespace

Config read_config(const std::filesystem::path& path) try {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) throw std::runtime_error("cannot be read");
  return from_json(Json::parse(file));
} catch (const Json::parse_error& error) {
  throw std::runtime_error(path.string() + ": is not valid JSON at byte " +
                           std::to_string(error.byte));
} catch (const std::exception& error) {
  throw std::runtime_error(path.string() + ": " + error.what());
}

std::string classifier_json(const Config& config, std::int64_t classes) {
  Json json;
  json["model_type"] = "bert";
  json["architectures"].push_back("BertForSequenceClassification");
  for (const auto& [name, member] : kSizes) json[name] = config.*member;
  for (const auto& [name, member] : kFractions) json[name] = config.*member;
  json["hidden_act"] =
      std::ranges::find(kActivations, config.hidden_act, &ActivationName::activation)->name;
  json["pad_token_id"] = config.pad_token_id ? Json(*config.pad_token_id) : Json();
  if (config.classifier_dropout) json["classifier_dropout"] = *config.classifier_dropout;
  for (std::int64_t i = 0; i < classes; ++i) {
    json["id2label"][std::to_string(i)] = "LABEL_" + std::to_string(i);
  }
  return json.dump(2) + "\n";
}

}  // namespace bert
