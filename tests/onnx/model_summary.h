// What the C++ tests ask about an ONNX file, so that only one of their files includes protobuf.

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tessera::onnx_tests {

struct ModelSummary {
  struct Initializer {
    std::string bytes;
    std::map<std::string, std::string> external;
  };

  std::int64_t ir_version;
  std::int64_t opset;
  std::vector<std::string> inputs;  // "x: FLOAT[batch, 3]"
  std::vector<std::string> outputs;
  std::vector<std::string> nodes;  // "Relu", or with several results "MaxPool/2"
  std::map<std::string, Initializer> initializers;
};

// Throws unless the file parses, and each value is defined once and before its use.
ModelSummary summarize(const std::filesystem::path& path);

}  // namespace tessera::onnx_tests
