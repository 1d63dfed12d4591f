// A family of operators in a project that depends on Tessera. It is one Bazel package, with
// ops.yaml, derivatives.yaml and an index.bzl of its own. Mistakes throw std::runtime_error.

#pragma once

#include <string>

#include "tessera/tools/codegen/files.h"
#include "tessera/tools/codegen/index.h"

namespace tessera::codegen {

struct PackageTexts {
  std::string operators;
  std::string derivatives;
};

class Package {
 public:
  // `folder` is a path from the project's root, and its last part names the family. `tessera` is
  // the index of Tessera's own operators.
  Package(const std::string& folder, Index tessera);

  const std::string& family() const { return family_; }
  std::string operators_file() const { return folder_ + "/ops.yaml"; }
  std::string derivatives_file() const { return folder_ + "/derivatives.yaml"; }
  std::string index_file() const { return folder_ + "/index.bzl"; }
  const std::string& folder() const { return folder_; }

  PackageTexts read() const;

  // The text of index.bzl.
  std::string index_of(const PackageTexts& texts) const;

  // The sources, as a Bazel action. Throws if index.bzl is out of date.
  Files generate() const;

 private:
  struct Resolved;
  Resolved resolved(const PackageTexts& texts) const;
  std::string update_command() const;

  std::string folder_;
  std::string family_;
  Index tessera_;
};

Index read_index(const std::string& file);

// Makes the root of the project that `bazel run` was called in the current folder.
void enter_project();

// The same, and returns its package in `folder`. `tessera_index` is a path from the folder that is
// current at first, and is empty if the project is Tessera.
Package enter_package(const std::string& folder, const std::string& tessera_index);

}  // namespace tessera::codegen
