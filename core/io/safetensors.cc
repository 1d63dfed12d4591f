#include "tessera/core/io/safetensors.h"

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/io/internal/foreign.h"
#include "tessera/core/io/internal/json.h"
#include "tessera/core/io/internal/safetensors_header.h"

namespace tessera::internal {
namespace {

namespace fs = std::filesystem;

// Each shard's file name, and the keys that the index puts in it.
using Shards = std::map<std::string, std::vector<std::string>>;

TensorDict read_tensors(const InputFile& file) {
  const SafetensorsHeader header = read_safetensors_header(file);
  TensorDict tensors;
  for (const SafetensorsHeader::Entry& entry : header.entries) {
    try {
      tensors.emplace(entry.name, read_elements(file, header.data_start + entry.begin, entry.shape,
                                                entry.type));
    } catch (const Error& error) {
      fail("cannot load ", json_quoted(entry.name), ": ", error.cause());
    }
  }
  return tensors;
}

bool is_index(const InputFile& file) {
  const std::string start = file.text(0, 64);
  // Skips blanks and a byte order mark.
  const std::size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return !starts_like_safetensors(file) && first != std::string::npos && start[first] == '{';
}

Shards read_index(const InputFile& file) {
  check(file.size() <= kMaxSafetensorsHeaderBytes, "the index has ", file.size(),
        " bytes, which is past the limit of ", kMaxSafetensorsHeaderBytes);
  Shards shards;
  bool has_map = false;
  walk_json(file.text(0, file.size()), "the index", [&](JsonPath path, const JsonValue& value) {
    if (path.empty() || path[0] != "weight_map") return;
    const auto* const name = std::get_if<std::string_view>(&value);
    check(path.size() == 1 ? std::holds_alternative<JsonObject>(value) : name != nullptr,
          "weight_map must map each key to the name of a file");
    has_map = true;
    if (name == nullptr) return;
    // An index comes from elsewhere, so it may not lead out of its folder.
    const fs::path shard = *name;
    if (shard.is_absolute() || std::ranges::count(shard, "..") != 0 ||
        name->find('\0') != std::string_view::npos) {
      fail("the shard ", json_quoted(*name), " is outside the folder of the index");
    }
    shards[shard].push_back(path[1]);
  });
  check(has_map, "this is JSON, but not the index of a sharded checkpoint: it has no weight_map");
  return shards;
}

TensorDict read_shards(const fs::path& folder, const Shards& shards) {
  TensorDict tensors;
  for (const auto& [name, keys] : shards) {
    try {
      TensorDict own = read_tensors(InputFile(folder / name));
      for (const std::string& key : keys) {
        if (!own.contains(key))
          fail("the index puts ", json_quoted(key), " here, but it is missing");
      }
      tensors.merge(own);
      if (!own.empty()) fail(json_quoted(own.begin()->first), " is in an earlier shard too");
    } catch (const Error& error) {
      fail("the shard ", json_quoted(name), ": ", error.cause());
    }
  }
  return tensors;
}

fs::path checkpoint_at(const fs::path& path) {
  std::error_code ignored;
  if (!is_directory(path, ignored)) return path;
  for (const char* const name : {"model.safetensors", "model.safetensors.index.json"}) {
    if (exists(path / name, ignored)) return path / name;
  }
  fail("this folder has neither model.safetensors nor model.safetensors.index.json");
}

// The widest elements come first, which aligns every tensor without gaps.
std::vector<SafetensorsHeader::Entry> lay_out(const TensorDict& tensors) {
  std::vector<SafetensorsHeader::Entry> entries;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) fail("the tensor ", json_quoted(name), " is undefined");
    entries.push_back({name,
                       {tensor.dtype()},
                       tensor.sizes().to_vector(),
                       0,
                       tensor.numel() * tensor.element_size()});
  }
  std::ranges::stable_sort(entries, std::greater(),
                           [](const auto& entry) { return size_of(entry.type.dtype); });
  std::int64_t end = 0;
  for (SafetensorsHeader::Entry& entry : entries) {
    entry.begin = end;
    check(!__builtin_add_overflow(end, entry.end, &end), "the tensors take more than 2^63 bytes");
    entry.end = end;
  }
  return entries;
}

}  // namespace
}  // namespace tessera::internal

namespace tessera::io {

using internal::about_file;
using internal::InputFile;

TensorDict load_safetensors(const std::filesystem::path& path) {
  const char* const name = "load_safetensors";
  const auto found = about_file(name, path, [&] { return internal::checkpoint_at(path); });
  return about_file(name, found, [&] {
    const InputFile file(found);
    if (!internal::is_index(file)) return internal::read_tensors(file);
    return internal::read_shards(found.parent_path(), internal::read_index(file));
  });
}

Metadata load_safetensors_metadata(const std::filesystem::path& path) {
  return about_file("load_safetensors_metadata", path,
                    [&] { return internal::read_safetensors_header(InputFile(path)).metadata; });
}

void save_safetensors(const std::filesystem::path& path, const TensorDict& tensors,
                      const SaveSafetensorsOptions& options) {
  about_file("save_safetensors", path, [&] {
    const internal::SafetensorsHeader header = {.metadata = options.metadata,
                                                .entries = internal::lay_out(tensors)};
    internal::OutputFile file(path);
    internal::write_safetensors_header(file, header);
    for (const auto& entry : header.entries) internal::write_elements(file, tensors.at(entry.name));
    file.commit();
  });
}

}  // namespace tessera::io
