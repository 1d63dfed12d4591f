// A trained ResNet-18, as timm publishes it.

#pragma once

#include <filesystem>
#include <optional>

#include "tessera/examples/resnet/config.h"
#include "tessera/examples/resnet/model.h"

namespace resnet {

struct Checkpoint {
  ResNet18 model;                // in evaluation mode, with as many classes as the weights have
  std::optional<Config> config;  // from the config.json beside the weights, if there is one
};

// `path` is a safetensors file, or a folder that holds model.safetensors.
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace resnet
