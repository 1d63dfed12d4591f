// The files of a new pointwise operator, which squares its input until they are edited.
//
// Both functions read the project in the current folder, and return the whole text of each file
// that is new or changed. They throw std::runtime_error if the result would not generate.

#pragma once

#include <string>

#include "tessera/tools/codegen/files.h"
#include "tessera/tools/codegen/package.h"

namespace tessera::codegen {

// In Tessera itself. The family may be new. ops/index.bzl is left to `generate_checked_in`.
Files scaffold_in_family(const std::string& name, const std::string& family);

// In another project. The package may be new.
Files scaffold_in_package(const std::string& name, const Package& package);

}  // namespace tessera::codegen
