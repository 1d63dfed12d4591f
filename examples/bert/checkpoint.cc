#include "tessera/examples/bert/checkpoint.h"

#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tessera/core/io/safetensors.h"

namespace bert {
namespace {

namespace fs = std::filesystem;
using tessera::TensorDict;

void replace_ending(std::string& key, std::string_view old, std::string_view with) {
  if (key.ends_with(old)) key.replace(key.size() - old.size(), old.size(), with);
}

// The encoder's part of a checkpoint, under the names that are current.
TensorDict encoder_weights(const TensorDict& all) {
  const TensorDict under_a_head = tessera::strip_prefix("bert.", all);
  TensorDict weights;
  for (const auto& [stored_key, tensor] : under_a_head.empty() ? all : under_a_head) {
    if (stored_key == "embeddings.position_ids") continue;  // only ever 0, 1, 2, ...
    std::string key = stored_key;
    replace_ending(key, "LayerNorm.gamma", "LayerNorm.weight");
    replace_ending(key, "LayerNorm.beta", "LayerNorm.bias");
    weights.emplace(key, tensor);
  }
  return weights;
}

// Refuses a model far larger than its weights before it takes the memory. Loading lists lesser
// differences by name.
void check_size(const Config& config, const TensorDict& weights) {
  const double width = config.hidden_size;
  const double rows = config.vocab_size + config.max_position_embeddings + config.type_vocab_size;
  const double layer = 4 * width + 2.0 * config.intermediate_size;
  double stored = 0;
  for (const auto& [key, tensor] : weights) stored += tensor.numel();
  if (width * (rows + layer * config.num_hidden_layers) > 2 * stored) {
    throw std::runtime_error("config.json describes a far larger model");
  }
}

struct Checkpoint {
  Config config;
  TensorDict weights;
};

Checkpoint read_checkpoint(const fs::path& folder) {
  if (!fs::is_directory(folder)) {
    throw std::runtime_error(folder.string() +
                             ": expected a folder with config.json and model.safetensors");
  }
  const Config config = read_config(folder / "config.json");
  return {config, tessera::io::load_safetensors(folder)};
}

Model build(const Checkpoint& checkpoint, const fs::path& folder) try {
  TensorDict weights = encoder_weights(checkpoint.weights);
  check_size(checkpoint.config, weights);
  Model model(checkpoint.config);
  weights.merge(tessera::add_prefix("pooler.", model.pooler.state_dict()));  // keeps what is there
  model.load_state_dict(weights);
  model.eval();
  return model;
} catch (const std::exception& error) {
  throw std::runtime_error(folder.string() +
                           ": the weights and the configuration do not fit: " + error.what());
}

}  // namespace

Model load_model(const fs::path& folder) { return build(read_checkpoint(folder), folder); }

Classifier load_classifier(const fs::path& folder) {
  const Checkpoint checkpoint = read_checkpoint(folder);
  const TensorDict head = tessera::strip_prefix("classifier.", checkpoint.weights);
  // A head without a pooler is one for tokens.
  if (!head.contains("weight") || head.at("weight").dim() != 2 ||
      !checkpoint.weights.contains("bert.pooler.dense.weight")) {
    throw std::runtime_error(folder.string() +
                             " has no head that classifies sequences; fine-tune it first");
  }
  Classifier classifier(build(checkpoint, folder), head.at("weight").size(0));
  classifier.head.load_state_dict(head);
  return classifier;
}

void save_classifier(const fs::path& folder, const Classifier& classifier) {
  fs::create_directories(folder);
  // The new configuration takes its place last, so a full disk leaves an older checkpoint whole.
  const fs::path draft = folder / "config.json.new";
  try {
    std::ofstream file(draft);
    file << classifier_json(classifier.model.config, classifier.head.weight.size(0));
    file.close();
    if (!file) throw std::runtime_error("cannot write to " + folder.string());
    tessera::io::save_safetensors(folder / "model.safetensors", classifier.state_dict(),
                                  {.metadata = {{"format", "pt"}}});
    fs::rename(draft, folder / "config.json");
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace bert
