// The safetensors format, in which model hubs keep weights.
//
//   model.load_state_dict(io::load_safetensors("model.safetensors"));
//   io::save_safetensors("tuned.safetensors", model.state_dict());
//
// docs/files.md has the limits, and what happens to types that Tessera lacks.

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "tessera/core/tensor_dict.h"

namespace tessera::io {

using Metadata = std::map<std::string, std::string, std::less<>>;

// Reads every tensor into memory of its own. `path` is a safetensors file, the JSON index of a
// sharded one, or a folder that holds model.safetensors or model.safetensors.index.json.
TensorDict load_safetensors(const std::filesystem::path& path);

// The metadata of one file. No tensor is read.
Metadata load_safetensors_metadata(const std::filesystem::path& path);

struct SaveSafetensorsOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  Metadata metadata = {};
};

// Afterwards `path` is either complete or as it was. The tensors may have any strides and may share
// memory; each is stored whole.
void save_safetensors(const std::filesystem::path& path, const TensorDict& tensors,
                      const SaveSafetensorsOptions& options = {});

}  // namespace tessera::io
