// Rewrites ops/index.bzl and docs/operators from the YAML files.

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>

#include "tessera/tools/codegen/commands.h"

int main() try {
  namespace codegen = tessera::codegen;
  if (const char* const root = std::getenv("BUILD_WORKSPACE_DIRECTORY")) {
    std::filesystem::current_path(root);
  }
  const codegen::CheckedIn generated = codegen::generate_checked_in();
  codegen::write_files(".", generated.files);
  std::cerr << generated.errors;
  return generated.errors.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
