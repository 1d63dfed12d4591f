// ops/index.bzl: what Bazel must know about every operator before any action runs. It is also all
// that one family's generator knows about the others.

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tessera::codegen {

struct IndexedOperator {
  friend bool operator==(const IndexedOperator&, const IndexedOperator&) = default;

  std::string family;
  bool internal = false;
  bool derivatives = false;  // has an entry in the family's derivatives file
  std::set<std::string> functors;
  std::set<std::string> libraries;
  std::set<std::string> enums;
  std::set<std::string> uses;
};

struct IndexedEnum {
  friend bool operator==(const IndexedEnum&, const IndexedEnum&) = default;

  std::string family;
  std::vector<std::string> values;
};

struct Index {
  static Index parse(const std::string& text, const std::string& file);
  std::string print() const;

  void forget(const std::string& family);

  // The operator behind a function: "add" for add, add_ and add_out. Empty if there is none.
  std::string operator_of(const std::string& function) const;

  // As in an #include.
  std::string header_of(const std::string& op) const;

  friend bool operator==(const Index&, const Index&) = default;

  std::map<std::string, IndexedOperator> operators;
  std::map<std::string, IndexedEnum> enums;
};

std::string enum_header(const std::string& name);
std::string library_header(const std::string& family, const std::string& library);

}  // namespace tessera::codegen
