// The generator on a small repository of its own, in a temporary folder.

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"

#include "tessera/tools/codegen/commands.h"

namespace tessera::codegen {
namespace {

constexpr const char* kOperatorsFile = "ops/demo/ops.yaml";
constexpr const char* kDerivativesFile = "autograd/derivatives/demo.yaml";

constexpr const char* kOperators = R"(# A comment.
- enum: Side
  doc: Which side.
  values: [left, far-right]
- schema: mul(Tensor input, Tensor other, *, Side side=left) -> Tensor  # another
  doc: |
    The product.
    On two lines.
  pointwise: Mul
- schema: cube(Tensor input) -> Tensor
  doc: The cube.
  kernel: cube
)";

constexpr const char* kDerivatives = R"(mul:
  input: grad * other
  other: grad * input
cube:
  input: grad * input * input * 3
)";

class Generator : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::filesystem::path folder = std::filesystem::path(::testing::TempDir()) / "repository";
    remove_all(folder);
    create_directories(folder);
    current_path(folder);
    write_files(".", {{kOperatorsFile, kOperators}, {kDerivativesFile, kDerivatives}});
    write_files(".", generate_checked_in().files);
  }

  void TearDown() override { current_path(start_); }

  static Files generate() {
    return generate_family({"demo", kOperatorsFile, kDerivativesFile}, "ops/index.bzl");
  }

  static void edit(const std::string& file, const std::string& from, const std::string& to) {
    const std::string text = read_file(file);
    ASSERT_TRUE(absl::StrContains(text, from)) << from;
    write_files(".", {{file, absl::StrReplaceAll(text, {{from, to}})}});
  }

  static std::string error() {
    try {
      generate();
    } catch (const std::runtime_error& failure) {
      return failure.what();
    }
    return "no error";
  }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
};

struct Mistake {
  const char* file;
  const char* from;
  const char* to;
  const char* report;  // follows the name of the file at fault
};

TEST_F(Generator, ReportsEachMistakeWithFileLineAndCause) {
  const std::vector<Mistake> mistakes = {
      {kOperatorsFile, "pointwise:", "pointwize:", "ops.yaml:9: unknown key 'pointwize'"},
      {kOperatorsFile, "Tensor other", "Tensr other", "ops.yaml:5: unknown type 'Tensr'"},
      {kOperatorsFile, "Side side", "string side", "ops.yaml:5: unknown type 'string'"},
      {kOperatorsFile, "side=left", "side=up", "ops.yaml:5: 'up' is no default for 'side'"},
      {kOperatorsFile, "side=left", "side", "ops.yaml:5: 'side' needs a default"},
      {kOperatorsFile, "Tensor other", "Tensor input", "ops.yaml:5: the name 'input' is repeated"},
      {kOperatorsFile, "Tensor other", "Tensor Other", "ops.yaml:5: 'Other' is not a snake_case"},
      {kOperatorsFile, "Tensor other", "Tensor B, int B", "ops.yaml:5: the name 'B' is repeated"},
      {kOperatorsFile, "Tensor other", "Tensor grad", "ops.yaml:5: the name 'grad' is reserved"},
      {kOperatorsFile, "Tensor other", "Tensor? other",
       "ops.yaml:5: a functor cannot take 'other'"},
      {kOperatorsFile, "cube(Tensor input) ->", "cube(Tensor input)", "ops.yaml:10: a schema is"},
      {kOperatorsFile, "cube(", "mul(", "ops.yaml:10: the schema of mul repeats that of line 5"},
      {kOperatorsFile, "  doc: The cube.\n", "", "ops.yaml:10: the key 'doc' is missing"},
      {kOperatorsFile, "doc: The cube.", "doc:", "ops.yaml:11: 'doc' must be text"},
      {kOperatorsFile, "doc: The cube.", "doc: a: b", "ops.yaml:11: not valid YAML"},
      {kOperatorsFile, "  kernel: cube\n", "", "ops.yaml:10: an entry has exactly one of"},
      {kOperatorsFile, "kernel: cube", "kernel: a\n  kernel: b",
       "ops.yaml:13: the key 'kernel' is repeated"},
      {kOperatorsFile, "kernel: cube", "kernel: cube\n  dtypes: all",
       "ops.yaml:13: 'dtypes' goes with"},
      {kOperatorsFile, "kernel: cube", "kernel: cube\n  updates: [other]",
       "ops.yaml:13: 'updates' names no tensor argument: 'other'"},
      {kOperatorsFile, "pointwise: Mul", "pointwise: Mul\n  sized_by_values: true",
       "ops.yaml:10: 'sized_by_values' goes with 'kernel'"},
      {kOperatorsFile, "kernel: cube", "kernel: cube\n  uses: mul",
       "ops.yaml:13: 'uses' must be a list"},
      {kOperatorsFile, "kernel: cube", "kernel: cube\n  uses: [sin]",
       "ops.yaml:10: 'sin' names no operator"},
      {kOperatorsFile, "kernel: cube", "composite: input * input",
       "demo.yaml:4: cube is a composite"},
      {kOperatorsFile, "[left, far-right]", "&a [*a]", "ops.yaml:4: values are nested too deeply"},
      {kOperatorsFile, "[left, far-right]",
       "[&a [x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x], "
       "&b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a], "
       "&c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b], "
       "[*c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c]]",
       "ops.yaml:4: the file has over 200000 values"},
      {kOperatorsFile, "cube(Tensor input) ->", "cube(Tensor input\n, int n) ->",
       "ops.yaml:11: not valid YAML: a value cannot start here"},
      {kDerivativesFile, "grad * other", "grad * othr",
       "demo.yaml:2: 'othr' names no argument of mul"},
      {kDerivativesFile, "  other:", "  self:", "demo.yaml:3: 'self' names no argument of mul"},
      {kDerivativesFile,
       "  other:", "  side:", "demo.yaml:3: 'side' is a Side, which has no gradient"},
      {kDerivativesFile, "grad * other", "cos(grad)", "demo.yaml:2: 'cos' names no operator"},
      {kDerivativesFile, "grad * other", "mul(grad, other", "demo.yaml:2: ')' is missing"},
      {kDerivativesFile, "  other: grad * input\n", "",
       "demo.yaml:1: the derivative of mul has no formula for 'other'"},
      {kDerivativesFile, "cube:", "cub:", "demo.yaml:4: 'cub' names no schema"},
      {kDerivativesFile, "cube:\n  input: grad * input * input * 3\n", "",
       "ops.yaml:10: cube has no derivative"},
  };
  for (const Mistake& mistake : mistakes) {
    write_files(".", {{kOperatorsFile, kOperators}, {kDerivativesFile, kDerivatives}});
    edit(mistake.file, mistake.from, mistake.to);
    EXPECT_TRUE(absl::StrContains(error(), mistake.report))
        << error() << "\nlacks " << mistake.report;
    EXPECT_EQ(generate_checked_in().errors, error() + "\n");
  }
}

TEST_F(Generator, ReportsAnOperatorOfAnotherFamily) {
  write_files(".", {{"ops/other/ops.yaml",
                     "\n- schema: cube(int n) -> Tensor\n  doc: A.\n  kernel: cube\n"}});
  EXPECT_EQ(generate_checked_in().errors,
            "ops/other/ops.yaml:2: the schema of cube is repeated from the family demo\n");
}

TEST_F(Generator, ReadsCrlfAndABom) {
  const Files expected = generate();
  for (const char* const file : {kOperatorsFile, kDerivativesFile, "ops/index.bzl"})
    edit(file, "\n", "\r\n");
  for (const char* const file : {kOperatorsFile, kDerivativesFile}) {
    write_files(".", {{file, "\xEF\xBB\xBF" + read_file(file)}});
  }
  EXPECT_EQ(generate(), expected);
  edit(kOperatorsFile, "kernel:", "kernal:");
  EXPECT_TRUE(absl::StrContains(error(), "ops.yaml:12: unknown key"));
}

TEST_F(Generator, AsksForTheIndexToBeUpdated) {
  edit(kDerivativesFile, "grad * other", "cube(other)");
  EXPECT_TRUE(absl::StrContains(error(), "ops/index.bzl: out of date"));
  write_files(".", generate_checked_in().files);
  EXPECT_EQ(error(), "no error");
}

TEST_F(Generator, KeepsTheIndexOfAFamilyWithAMistake) {
  edit(kOperatorsFile, "kernel:", "kernal:");
  EXPECT_EQ(generate_checked_in().files.at("ops/index.bzl"), read_file("ops/index.bzl"));
}

// Bazel recompiles only the users of files whose contents changed.
TEST_F(Generator, AnEditChangesOnlyThatOperatorsFiles) {
  const auto changed_by = [](const char* file, const std::string& from, const std::string& to) {
    const Files before = generate();
    edit(file, from, to);
    std::vector<std::string> changed;
    for (const auto& [name, text] : generate()) {
      if (before.at(name) != text) changed.push_back(name);
    }
    return changed;
  };
  EXPECT_EQ(changed_by(kOperatorsFile, "The cube.", "x^3."),
            std::vector<std::string>{"_include/tessera/ops/cube.h"});
  EXPECT_EQ(changed_by(kDerivativesFile, "* 3", "* 3.0"), std::vector<std::string>{"cube.gen.cc"});
}

TEST_F(Generator, SavesTheArraysAmongSubscripts) {
  edit(kOperatorsFile, "cube(Tensor input)", "cube(Tensor input, Subscript[] at)");
  edit(kDerivativesFile, "grad * input * input * 3", "cube(grad, at)");
  write_files(".", generate_checked_in().files);
  const Files files = generate();
  EXPECT_TRUE(absl::StrContains(files.at("_include/tessera/ops/cube.h"), "core/subscript.h"));
  EXPECT_TRUE(absl::StrContains(files.at("cube.gen.cc"), "recording.save(arrays_of(at), "));
}

TEST_F(Generator, TakesAStringAsAView) {
  edit(kOperatorsFile, "cube(Tensor input)", "cube(str label, Tensor input)");
  EXPECT_TRUE(absl::StrContains(generate().at("_include/tessera/ops/cube.h"),
                                "Tensor cube(std::string_view label, const Tensor& input);"));
}

TEST_F(Generator, GivesALibraryCompositeAnInPlaceForm) {
  edit(kOperatorsFile, "kernel: cube", "composite: cube\n  forms: [inplace]");
  edit(kDerivativesFile, "cube:\n  input: grad * input * input * 3\n", "");
  write_files(".", generate_checked_in().files);
  EXPECT_TRUE(absl::StrContains(generate().at("cube.gen.cc"), "cube_inplace_composite(input);"));
}

TEST_F(Generator, KeepsTheOptionsOfASeparateInPlaceOperatorApart) {
  edit(kOperatorsFile, "kernel: cube\n",
       "kernel: cube\n- schema: cube_(Tensor input, *, int times=1) -> Tensor\n  doc: Repeats.\n"
       "  kernel: cube\n  differentiable: false\n");
  write_files(".", generate_checked_in().files);
  EXPECT_TRUE(absl::StrContains(generate().at("_include/tessera/ops/cube_.h"),
                                "struct CubeInPlaceOptions"));
}

TEST_F(Generator, TakesIntegersOrAnEnumInOneParameter) {
  edit(kOperatorsFile, "  doc: Which side.", "  doc: Which side.\n  or_ints: true");
  edit(kOperatorsFile, "cube(Tensor input)", "cube(Tensor input, *, int[]|Side margin=[1, 2])");
  write_files(".", generate_checked_in().files);
  const Files files = generate();
  EXPECT_TRUE(absl::StrContains(files.at("_include/tessera/ops/enums/side.h"), "IntsOrSide(Side"));
  EXPECT_TRUE(
      absl::StrContains(files.at("_include/tessera/ops/cube.h"), "IntsOrSide margin = {1, 2};"));
  edit(kOperatorsFile, "int[]|Side", "int[]|float");
  EXPECT_TRUE(absl::StrContains(error(), "unknown type 'int[]|float'"));
}

TEST_F(Generator, WritesTheDocumentationInTheHeaderAndTheReference) {
  EXPECT_TRUE(absl::StrContains(generate().at("_include/tessera/ops/mul.h"),
                                "// The product.\n// On two lines.\nTensor mul("));
  const std::string page = read_file("docs/operators/demo.md");
  EXPECT_TRUE(absl::StrContains(page, "## cube\n\n`tessera/ops/cube.h`, `//ops:cube`"));
  EXPECT_TRUE(absl::StrContains(page, "`kLeft`, `kFarRight`"));
}

}  // namespace
}  // namespace tessera::codegen
