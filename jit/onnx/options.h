// The settings of an ONNX export. docs/onnx.md explains them.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tessera/core/tensor_dict.h"

namespace tessera::jit {

struct ExportOnnxOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // One name for each, or none: then they are "input", or "input_0", "input_1" and so on.
  std::vector<std::string> input_names = {};
  std::vector<std::string> output_names = {};
  // From 7 to 20. Below 11, only `interpolate` exports.
  int opset_version = 18;
  // For an input, the dimensions whose sizes may change, each with a name. Those of one name have
  // one size. For an output, only names for dimensions that turn out to change.
  std::map<std::string, std::map<std::int64_t, std::string>> dynamic_axes = {};
  // For a dynamic axis, at least three sizes to trace at beside the example's. By default they are
  // chosen around that.
  std::map<std::string, std::vector<std::int64_t>> trace_sizes = {};
  // Names for tensors that the function captures. A module's own are known.
  TensorDict weight_names = {};
  // Whether the weights go to a second file, the model's path with ".data" appended. By default
  // they do only if the model would pass protobuf's limit of 2 GiB.
  std::optional<bool> external_data = std::nullopt;
};

}  // namespace tessera::jit
