#include "tessera/tools/codegen/package.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/names.h"
#include "tessera/tools/codegen/resolve.h"

namespace tessera::codegen {
namespace {

// All functors share a namespace, and the linker would silently merge the kernels of two with one
// name. Operators' names are known to be unique.
void check_functor_names(const Family& family) {
  for (const Operator& op : family.operators) {
    for (const Overload& overload : op.overloads) {
      if (!overload.is_pointwise() || overload.functor.starts_with(pascal_case(op.name))) continue;
      fail(overload.where, "the name of the functor must start with ", pascal_case(op.name),
           ", got '", overload.functor, "'");
    }
  }
}

void keep_only(const std::string& family, Index& index) {
  const auto is_foreign = [&](const auto& pair) { return pair.second.family != family; };
  std::erase_if(index.operators, is_foreign);
  std::erase_if(index.enums, is_foreign);
}

}  // namespace

struct Package::Resolved {
  Family family;
  Index index;  // with Tessera's public operators
};

Package::Package(const std::string& folder, Index tessera) : tessera_(std::move(tessera)) {
  const std::filesystem::path path =
      std::filesystem::path(absl::StripPrefix(folder, "//")).lexically_normal();
  folder_ = absl::StripSuffix(path.string(), "/");
  family_ = std::filesystem::path(folder_).filename();
  if (path.is_absolute() || folder_.starts_with("..") || !is_snake_case(family_)) {
    throw std::runtime_error(
        "a package must be a path from the project's root whose last part is snake_case, got '" +
        folder + "'");
  }
  const auto is_member = [&](const auto& pair) { return pair.second.family == family_; };
  if (std::ranges::any_of(tessera_.operators, is_member)) {
    throw std::runtime_error(folder_ + ": Tessera has a family named " + family_ +
                             "; give the folder another name");
  }
}

PackageTexts Package::read() const {
  return {.operators = read_file(operators_file()), .derivatives = read_file(derivatives_file())};
}

Package::Resolved Package::resolved(const PackageTexts& texts) const {
  Resolved result = {
      .family = read_operators(family_, Item::parse(texts.operators, operators_file())),
      .index = tessera_};
  declare(result.family, result.index);
  check_functor_names(result.family);
  std::erase_if(result.index.operators, [&](const auto& pair) {
    return pair.second.internal && pair.second.family != family_;
  });
  resolve(result.family, Item::parse(texts.derivatives, derivatives_file()), result.index);
  return result;
}

std::string Package::update_command() const {
  return "`tools/bazel run @tessera//tools/codegen:update_index -- --package=" + folder_ + "`";
}

std::string Package::index_of(const PackageTexts& texts) const {
  Index index = resolved(texts).index;
  keep_only(family_, index);
  const std::string tables = index.print();
  return absl::StrCat(R"("""This package's operators and what they use. Do not edit.""")",
                      tables.substr(tables.find('\n')),
                      "\nINDEX = {\"enums\": ENUMS, \"operators\": OPERATORS}\n");
}

Files Package::generate() const {
  const auto [family, index] = resolved(read());
  Index own = index;
  keep_only(family_, own);
  if (own != read_index(index_file())) {
    throw std::runtime_error(absl::StrCat(index_file(), ": out of date for ", operators_file(),
                                          "; run ", update_command()));
  }
  Files files = emit_sources(family, index);
  const std::string source = absl::StrCat("// Generated from ", operators_file(), ".\n\n");
  for (auto& [path, text] : files) absl::StrReplaceAll({{banner(family), source}}, &text);
  return files;
}

Index read_index(const std::string& file) { return Index::parse(read_file(file), file); }

void enter_project() {
  if (const char* const root = std::getenv("BUILD_WORKSPACE_DIRECTORY")) {
    std::filesystem::current_path(root);
  }
}

Package enter_package(const std::string& folder, const std::string& tessera_index) {
  const std::string index =
      tessera_index.empty() ? "ops/index.bzl" : std::filesystem::absolute(tessera_index).string();
  enter_project();
  return {folder, read_index(index)};
}

}  // namespace tessera::codegen
