// The action behind `operator_family`.

#include <exception>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"

#include "tessera/tools/codegen/commands.h"

ABSL_FLAG(std::string, family, "", "The family's name.");
ABSL_FLAG(std::string, operators, "", "Its ops.yaml.");
ABSL_FLAG(std::string, derivatives, "", "Its derivatives, if it has any.");
ABSL_FLAG(std::string, index, "ops/index.bzl", "The index of all operators.");
ABSL_FLAG(std::string, output, ".", "The folder to write to.");

int main(int argc, char** argv) try {
  namespace codegen = tessera::codegen;
  absl::ParseCommandLine(argc, argv);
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
