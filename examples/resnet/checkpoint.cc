#include "tessera/examples/resnet/checkpoint.h"

#include <stdexcept>
#include <string>
#include <utility>

#include "tessera/core/io/safetensors.h"

namespace resnet {

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  const tessera::TensorDict weights = tessera::io::load_safetensors(path);
  const std::filesystem::path config_path =
      (is_directory(path) ? path : path.parent_path()) / "config.json";
  std::optional<Config> config;
  if (exists(config_path)) config = read_config(config_path);

  const std::string refusal = path.string() + " is not a ResNet-18 with timm's names: ";
  const auto head = weights.find("fc.bias");
  if (head == weights.end() || head->second.numel() == 0) {
    throw std::runtime_error(refusal + "it has no classes in fc.bias");
  }
  ResNet18 model(head->second.numel());
  try {
    model.load_state_dict(weights);
  } catch (const tessera::Error& error) {
    throw std::runtime_error(refusal + error.what());
  }
  model.eval();
  return {.model = std::move(model), .config = std::move(config)};
}

}  // namespace resnet
