#include "tessera/tools/codegen/scaffold.h"

#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/names.h"
#include "tessera/tools/codegen/resolve.h"

namespace tessera::codegen {
namespace {

using absl::StrCat;
using absl::Substitute;
using std::filesystem::exists;

// In these four, $0 is the operator and $1 its functor.
constexpr std::string_view kEntry = R"(- schema: $0(Tensor input) -> Tensor
  doc: The square of each element.
  pointwise: $1
  dtypes: floating
)";

constexpr std::string_view kDerivative = R"($0:
  input: grad * input * 2
)";

constexpr std::string_view kFunctor = R"(#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::functor {

struct $1 {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return x * x;
  }
};

}  // namespace tessera::internal::functor
)";

constexpr std::string_view kRecord = R"(#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

OPERATOR_RECORD($0) {
  op.dtypes(kFloating).reference(elementwise([](Real x) { return x * x; }));
  op.unary_samples();
  op.sample({literal({-kInf, -0.0, kInf, kNaN})});
}

}  // namespace
}  // namespace tessera::harness
)";

// In these three, $0 is the family.
constexpr std::string_view kFamilyBuild = R"(load("//tools/rules:operators.bzl", "operator_family")

operator_family(name = "$0")
)";

constexpr std::string_view kFamilyTestBuild =
    R"(load("//tests/harness:family_test.bzl", "family_test")

family_test(name = "$0")
)";

constexpr std::string_view kPackageBuild =
    R"(load("@tessera//tools/rules:defs.bzl", "tessera_operators", "tessera_operators_test")
load(":index.bzl", "INDEX")

tessera_operators(
    name = "$0",
    index = INDEX,
    visibility = ["//visibility:public"],
)

tessera_operators_test(
    name = "$0_test",
    srcs = glob(["*_record.cc"]),
    operators = ":$0",
)
)";

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

void require(bool condition, const std::string& message) {
  if (!condition) throw std::runtime_error(message);
}

void check_name(const std::string& name) {
  require(is_snake_case(name), "an operator's name must be snake_case, got '" + name + "'");
  require(!absl::StrContains(kKeywords, " " + name + " "), "'" + name + "' is a keyword of C++");
  for (const char* const suffix : {"_", "_out", "_backward"}) {
    require(!name.ends_with(suffix), StrCat("a name that ends in '", suffix,
                                            "' belongs to another operator, got '", name, "'"));
  }
}

// Where the parts of an operator go.
struct Layout {
  std::string operators;
  std::string derivatives;
  std::string functor_folder;
  std::string record_folder;
};

class Scaffold {
 public:
  Scaffold(const std::string& name, const Layout& layout) {
    check_name(name);
    const std::string functor = pascal_case(name);
    append(layout.operators, Substitute(kEntry, name, functor));
    append(layout.derivatives, Substitute(kDerivative, name));
    create(StrCat(layout.functor_folder, "/", name, ".h"), Substitute(kFunctor, name, functor));
    create(StrCat(layout.record_folder, "/", name, "_record.cc"), Substitute(kRecord, name));
  }

  void create(const std::string& file, const std::string& text) {
    require(!exists(file), file + " already exists");
    files_[file] = text;
  }

  void create_build_file(const std::string& folder, const std::string& text) {
    for (const char* const name : {"/BUILD", "/BUILD.bazel"}) {
      require(!exists(folder + name),
              folder + " has a BUILD file but is no family of operators; choose another folder");
    }
    files_[folder + "/BUILD"] = text;
  }

  const Files& files() const { return files_; }

 private:
  void append(const std::string& file, const std::string& entry) {
    std::string text = exists(file) ? read_file(file) : "";
    if (!text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
    files_[file] = text + entry;
  }

  Files files_;
};

}  // namespace

Files scaffold_in_family(const std::string& name, const std::string& family) {
  require(is_snake_case(family), "a family's name must be snake_case, got '" + family + "'");
  Index index = read_index("ops/index.bzl");
  if (const auto found = index.operators.find(name); found != index.operators.end()) {
    throw std::runtime_error(StrCat("the family ", found->second.family, " already has ", name));
  }
  const Layout layout = {.operators = "ops/" + family + "/ops.yaml",
                         .derivatives = "autograd/derivatives/" + family + ".yaml",
                         .functor_folder = "ops/" + family,
                         .record_folder = "tests/ops/" + family};
  Scaffold scaffold(name, layout);
  if (!exists(layout.operators)) {
    scaffold.create_build_file(layout.functor_folder, Substitute(kFamilyBuild, family));
    scaffold.create_build_file(layout.record_folder, Substitute(kFamilyTestBuild, family));
  }

  const auto parse = [&](const std::string& file) {
    return Item::parse(scaffold.files().at(file), file);
  };
  Family extended = read_operators(family, parse(layout.operators));
  index.forget(family);
  declare(extended, index);
  resolve(extended, parse(layout.derivatives), index);
  return scaffold.files();
}

Files scaffold_in_package(const std::string& name, const Package& package) {
  Scaffold scaffold(name, {.operators = package.operators_file(),
                           .derivatives = package.derivatives_file(),
                           .functor_folder = package.folder(),
                           .record_folder = package.folder()});
  if (!exists(package.operators_file())) {
    scaffold.create_build_file(package.folder(), Substitute(kPackageBuild, package.family()));
  }
  Files files = scaffold.files();
  files[package.index_file()] =
      package.index_of({.operators = files.at(package.operators_file()),
                        .derivatives = files.at(package.derivatives_file())});
  return files;
}

}  // namespace tessera::codegen
