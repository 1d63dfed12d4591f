// Writes the files of a new pointwise operator. See docs/adding-an-operator.md.

#include <exception>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"

#include "tessera/tools/codegen/commands.h"
#include "tessera/tools/codegen/scaffold.h"

ABSL_FLAG(std::optional<std::string>, family, std::nullopt,
          "In Tessera: the folder of ops/ to add to, by default unary. It may be new.");
ABSL_FLAG(std::string, package, "", "In another project: the folder to add to. It may be new.");
ABSL_FLAG(std::string, tessera_index, "", "Set by Bazel in another project.");

namespace tessera::codegen {
namespace {

constexpr const char* kUsage =
    "usage: new_op NAME [--family=FAMILY] in Tessera, new_op NAME --package=FOLDER elsewhere";

void write_and_list(const Files& files) {
  write_files(".", files);
  for (const auto& [path, text] : files) std::cout << "wrote " << path << "\n";
}

int add_operator(const std::string& name) {
  const std::optional<std::string> family = absl::GetFlag(FLAGS_family);
  const std::string folder = absl::GetFlag(FLAGS_package);
  if (folder.empty() ? !absl::GetFlag(FLAGS_tessera_index).empty() : family.has_value()) {
    throw std::runtime_error(kUsage);
  }
  if (!folder.empty()) {
    const Package package = enter_package(folder, absl::GetFlag(FLAGS_tessera_index));
    write_and_list(scaffold_in_package(name, package));
    return 0;
  }
  enter_project();
  write_and_list(scaffold_in_family(name, family.value_or("unary")));
  const CheckedIn generated = generate_checked_in();
  write_files(".", generated.files);
  std::cerr << generated.errors;
  return generated.errors.empty() ? 0 : 1;
}

}  // namespace
}  // namespace tessera::codegen

int main(int argc, char** argv) try {
  absl::SetProgramUsageMessage(tessera::codegen::kUsage);
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);
  if (words.size() != 2) throw std::runtime_error(tessera::codegen::kUsage);
  return tessera::codegen::add_operator(words[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
