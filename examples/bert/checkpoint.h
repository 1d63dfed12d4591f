// Folders in Hugging Face's layout: config.json, and model.safetensors or its shards.

#pragma once

#include <filesystem>

#include "tessera/examples/bert/model.h"

namespace bert {

// The encoder of a checkpoint, in evaluation mode and float32. Any head is left out. A checkpoint
// may lack the pooler, which then starts afresh.
Model load_model(const std::filesystem::path& folder);

// The same with the checkpoint's classification head.
Classifier load_classifier(const std::filesystem::path& folder);

// Creates the folder if need be. Hugging Face loads it as a BertForSequenceClassification.
void save_classifier(const std::filesystem::path& folder, const Classifier& classifier);

}  // namespace bert
