#include <filesystem>

#include "gtest/gtest.h"

#include "tessera/tools/codegen/commands.h"

namespace tessera::codegen {
namespace {

TEST(CheckedInFiles, AreWhatTheYamlFilesGive) {
  const CheckedIn generated = generate_checked_in();
  EXPECT_EQ(generated.errors, "");
  for (const auto& [path, text] : generated.files) {
    EXPECT_TRUE(std::filesystem::exists(path) && read_file(path) == text)
        << path << " is out of date; run `tools/bazel run //tools/codegen:update_index`";
  }
  for (const auto& page : std::filesystem::directory_iterator("docs/operators")) {
    EXPECT_TRUE(generated.files.contains(page.path())) << page.path() << " belongs to no family";
  }
}

}  // namespace
}  // namespace tessera::codegen
