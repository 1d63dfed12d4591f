// Rewrites ops/index.bzl and docs/operators from the YAML files, or the index.bzl of a package.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"

#include "tessera/tools/codegen/commands.h"
#include "tessera/tools/codegen/package.h"

ABSL_FLAG(std::string, package, "", "In another project: the folder of its ops.yaml.");
ABSL_FLAG(std::string, tessera_index, "", "Set by Bazel in another project.");

int main(int argc, char** argv) try {
  namespace codegen = tessera::codegen;
  const bool has_words = absl::ParseCommandLine(argc, argv).size() > 1;
  const std::string folder = absl::GetFlag(FLAGS_package);
  const std::string tessera_index = absl::GetFlag(FLAGS_tessera_index);
  if (has_words || (folder.empty() && !tessera_index.empty())) {
    throw std::runtime_error(
        "usage: update_index in Tessera, update_index --package=FOLDER elsewhere");
  }
  if (!folder.empty()) {
    const codegen::Package package = codegen::enter_package(folder, tessera_index);
    codegen::write_files(".", {{package.index_file(), package.index_of(package.read())}});
    return 0;
  }
  codegen::enter_project();
  const codegen::CheckedIn generated = codegen::generate_checked_in();
  codegen::write_files(".", generated.files);
  std::cerr << generated.errors;
  return generated.errors.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
