// Seeded mutations of the repository's own YAML. The generator must write its sources, or name the
// file and the line that is at fault.

#include <filesystem>
#include <regex>
#include <stdexcept>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

#include "tessera/tests/harness/memory_cap.h"
#include "tessera/tests/harness/text_mutator.h"
#include "tessera/tools/codegen/commands.h"

namespace tessera::codegen {
namespace {

constexpr int kDefaultRuns = 40;  // for each family
constexpr std::size_t kSpareBytes = 256 << 20;

// Prose would take most of the damage, and any text is valid there.
std::string without_prose(const std::string& yaml) {
  std::string text;
  bool is_in_doc = false;
  for (const std::string_view line : absl::StrSplit(yaml, '\n')) {
    if (is_in_doc && (line.empty() || absl::StartsWith(line, "    "))) continue;
    is_in_doc = absl::StartsWith(line, "  doc:");
    if (!absl::StartsWith(line, "#")) absl::StrAppend(&text, is_in_doc ? "  doc: A." : line, "\n");
  }
  return text;
}

class Fuzz : public ::testing::TestWithParam<std::string> {
 protected:
  // Whether the generator accepts them.
  static bool generates(const std::string& operators, const std::string& derivatives) {
    static const std::regex report(R"((fuzz_\w+\.yaml:\d+: |index\.bzl: out of date))");
    const std::filesystem::path folder = ::testing::TempDir();
    write_files(folder, {{"fuzz_ops.yaml", operators}, {"fuzz_derivatives.yaml", derivatives}});
    try {
      generate_family({GetParam(), folder / "fuzz_ops.yaml", folder / "fuzz_derivatives.yaml"},
                      "ops/index.bzl");
      return true;
    } catch (const std::runtime_error& error) {
      EXPECT_TRUE(std::regex_search(error.what(), report)) << error.what();
      return false;
    }
  }
};

TEST_P(Fuzz, EveryMistakeHasAPlace) {
  harness::cap_memory(kSpareBytes);
  harness::TextMutator mutator(absl::StrSplit(
      "(|)|[|]|{|}|,|:|*|?|=|->|.|\"|'|&a|*a|!!|\n|\n- |\n  |-1|1e999|99999999999999999999|None|"
      "Tensor|Tensor[]|int[2]|grad|result|null|~",
      '|'));
  const std::string operators = without_prose(read_file("ops/" + GetParam() + "/ops.yaml"));
  const std::string derivatives = read_file("autograd/derivatives/" + GetParam() + ".yaml");
  ASSERT_TRUE(generates(operators, derivatives));
  int refused = 0;
  for (int run = harness::fuzz_runs(kDefaultRuns); run > 0; --run) {
    const bool is_accepted = run % 2 == 0 ? generates(mutator.mutated(operators), derivatives)
                                          : generates(operators, mutator.mutated(derivatives));
    if (!is_accepted) ++refused;
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Families, Fuzz,
                         ::testing::Values("activation", "recurrent", "subscript", "view", "warp"),
                         [](const auto& family) { return family.param; });

}  // namespace
}  // namespace tessera::codegen
