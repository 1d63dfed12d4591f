// The action behind `operator_family` and `tessera_operators`.

#include <exception>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"

#include "tessera/tools/codegen/commands.h"
#include "tessera/tools/codegen/package.h"

ABSL_FLAG(std::string, family, "", "The family's name.");
ABSL_FLAG(std::string, operators, "", "Its ops.yaml.");
ABSL_FLAG(std::string, derivatives, "", "Its derivatives, if it has any.");
ABSL_FLAG(std::string, index, "ops/index.bzl", "The index that lists the family.");
ABSL_FLAG(std::string, tessera_index, "", "For a family of another project, Tessera's index.");
ABSL_FLAG(std::string, output, ".", "The folder to write to.");

int main(int argc, char** argv) try {
  namespace codegen = tessera::codegen;
  absl::ParseCommandLine(argc, argv);
  if (const std::string index = absl::GetFlag(FLAGS_tessera_index); !index.empty()) {
    const std::filesystem::path operators = absl::GetFlag(FLAGS_operators);
    const codegen::Package package(operators.parent_path(), codegen::read_index(index));
    codegen::write_files(absl::GetFlag(FLAGS_output), package.generate());
    return 0;
  }
  const codegen::FamilyFiles files = {.name = absl::GetFlag(FLAGS_family),
                                      .operators = absl::GetFlag(FLAGS_operators),
                                      .derivatives = absl::GetFlag(FLAGS_derivatives)};
  codegen::write_files(absl::GetFlag(FLAGS_output),
                       codegen::generate_family(files, absl::GetFlag(FLAGS_index)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
