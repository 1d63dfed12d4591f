// Writes a finished graph as an ONNX file. This alone sees protobuf.

#pragma once

#include <filesystem>
#include <optional>

#include "tessera/jit/onnx/internal/graph.h"

namespace tessera::internal::onnx {

// `external_data` is as in ExportOnnxOptions. No file is replaced until all have been written.
void write_model(const std::filesystem::path& path, const Graph& graph,
                 std::optional<bool> external_data);

}  // namespace tessera::internal::onnx
