// What the arguments of //examples:encode ask for.

#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/examples/bert/fine_tune.h"
#include "tessera/examples/bert/inference.h"

namespace bert {

enum class Task : std::uint8_t { kHelp, kEmbed, kFineTune, kClassify };

struct Request {
  Task task = Task::kEmbed;
  std::filesystem::path model = {};
  std::filesystem::path ids = {};
  std::filesystem::path labels = {};
  std::filesystem::path output = {};  // empty for printing
  Pooling pooling = Pooling::kMean;
  bool normalize = false;
  Recipe recipe = {};  // its batch size serves every task
  std::int64_t seed = 0;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string_view usage();

// Relative paths start at `folder`. Throws UsageError.
Request parse_request(const std::vector<std::string>& arguments,
                      const std::filesystem::path& folder);

}  // namespace bert
