// A safetensors file is the length of its header in 8 bytes, the header, and then the elements. The
// header is a JSON object:
//
//   {"__metadata__": {"format": "pt"},
//    "bias": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tessera/core/io/internal/elements.h"
#include "tessera/core/io/internal/file.h"

namespace tessera::internal {

// That of the format's own implementation.
inline constexpr std::int64_t kMaxSafetensorsHeaderBytes = 100'000'000;

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    StoredType type;
    std::vector<std::int64_t> shape;
    std::int64_t begin;  // counted from `data_start`
    std::int64_t end;
  };

  std::map<std::string, std::string, std::less<>> metadata;
  std::vector<Entry> entries;  // in the order of their elements
  std::int64_t data_start = 0;
};

// Throws unless the entries fit their shapes, and cover the rest of the file exactly once.
SafetensorsHeader read_safetensors_header(const InputFile& file);

void write_safetensors_header(const OutputFile& file, const SafetensorsHeader& header);

}  // namespace tessera::internal
