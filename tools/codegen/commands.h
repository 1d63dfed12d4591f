// The generator's two jobs. Both throw std::runtime_error, with file, line and cause.

#pragma once

#include <string>

#include "tessera/tools/codegen/files.h"

namespace tessera::codegen {

struct FamilyFiles {
  std::string name;
  std::string operators;
  std::string derivatives;  // empty if there are none
};

// The sources of one family, as a Bazel action. Throws if the index is out of date.
Files generate_family(const FamilyFiles& files, const std::string& index_file);

struct CheckedIn {
  Files files;         // ops/index.bzl and docs/operators, from the repository's root
  std::string errors;  // one line per family that has a mistake, and so keeps what it had
};

// The generated files that are checked in, for the repository in the current folder.
CheckedIn generate_checked_in();

}  // namespace tessera::codegen
