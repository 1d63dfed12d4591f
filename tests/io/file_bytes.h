// Files spelled out byte by byte, without the code under test.

#pragma once

#include <cstdint>
#include <string>

namespace tessera::harness {

inline std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

inline std::string safetensors_bytes(const std::string& header, const std::string& data = "") {
  return little_endian(header.size(), 8) + header + data;
}

inline std::string npy_bytes(const std::string& header, const std::string& data, int version = 1) {
  return "\x93NUMPY" + little_endian(version, 2) +
         little_endian(header.size(), version == 1 ? 2 : 4) + header + data;
}

}  // namespace tessera::harness
