// new_op, and operators in another project, on a small repository in a temporary folder.

#include "tessera/tools/codegen/scaffold.h"

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"

#include "tessera/tools/codegen/commands.h"

namespace tessera::codegen {
namespace {

constexpr const char* kOperators = R"(- schema: mul(Tensor input, Tensor other) -> Tensor
  doc: The product.
  pointwise: Mul
- schema: hidden(Tensor input) -> Tensor
  internal: true
  pointwise: Hidden
  differentiable: false)";

constexpr const char* kDerivatives = "mul:\n  input: grad * other\n  other: grad * input\n";

class Scaffolding : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::filesystem::path folder = std::filesystem::path(::testing::TempDir()) / "project";
    remove_all(folder);
    create_directories(folder);
    current_path(folder);
    write_files(
        ".", {{"ops/demo/ops.yaml", kOperators}, {"autograd/derivatives/demo.yaml", kDerivatives}});
    write_files(".", generate_checked_in().files);
  }

  void TearDown() override { current_path(start_); }

  static Package package(const std::string& folder = "my/acme") {
    return {folder, read_index("ops/index.bzl")};
  }

  static void edit(const std::string& file, const std::string& from, const std::string& to) {
    const std::string text = read_file(file);
    ASSERT_TRUE(absl::StrContains(text, from)) << from;
    write_files(".", {{file, absl::StrReplaceAll(text, {{from, to}})}});
  }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
};

using Names = std::vector<std::string>;

Names names_in(const Files& files) {
  Names names;
  for (const auto& [name, text] : files) names.push_back(name);
  return names;
}

::testing::AssertionResult fails_with(const std::function<void()>& action, const char* cause) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    if (absl::StrContains(error.what(), cause)) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << error.what();
  }
  return ::testing::AssertionFailure() << "no error";
}

TEST_F(Scaffolding, AddsToAFamily) {
  const Files files = scaffold_in_family("soft_step", "demo");
  EXPECT_EQ(names_in(files), (Names{"autograd/derivatives/demo.yaml", "ops/demo/ops.yaml",
                                    "ops/demo/soft_step.h", "tests/ops/demo/soft_step_record.cc"}));
  EXPECT_TRUE(files.at("ops/demo/ops.yaml").starts_with(kOperators));
  write_files(".", files);
  const CheckedIn generated = generate_checked_in();
  EXPECT_EQ(generated.errors, "");
  EXPECT_TRUE(absl::StrContains(generated.files.at("docs/operators/demo.md"), "## soft_step"));
}

TEST_F(Scaffolding, StartsAFamily) {
  const Files files = scaffold_in_family("step", "fresh");
  EXPECT_TRUE(files.contains("ops/fresh/BUILD") && files.contains("tests/ops/fresh/BUILD"));
  write_files(".", files);
  EXPECT_TRUE(generate_checked_in().files.contains("docs/operators/fresh.md"));
}

TEST_F(Scaffolding, StartsAPackageAndAddsToIt) {
  const Files files = scaffold_in_package("step", package("//my/acme/"));
  EXPECT_EQ(names_in(files),
            (Names{"my/acme/BUILD", "my/acme/derivatives.yaml", "my/acme/index.bzl",
                   "my/acme/ops.yaml", "my/acme/step.h", "my/acme/step_record.cc"}));
  write_files(".", files);
  const Files more = scaffold_in_package("ramp", package());
  EXPECT_FALSE(more.contains("my/acme/BUILD"));
  write_files(".", more);

  EXPECT_EQ(read_index("my/acme/index.bzl").operators.size(), 2U);
  const Files sources = package().generate();
  EXPECT_TRUE(sources.at("step.gen.cc").starts_with("// Generated from my/acme/ops.yaml.\n"));
  EXPECT_TRUE(absl::StrContains(sources.at("ramp_cpu.gen.cc"), "tessera/ops/acme/ramp.h"));
}

TEST_F(Scaffolding, RefusesWhatWouldNotBuildOrWouldOverwrite) {
  write_files(".", {{"ops/demo/taken.h", ""}, {"app/BUILD.bazel", ""}, {"ops/wrapper/BUILD", ""}});
  const auto in_family = [](const char* name, const char* family) {
    return [=] { scaffold_in_family(name, family); };
  };
  EXPECT_TRUE(fails_with(in_family("SoftStep", "demo"), "must be snake_case, got 'SoftStep'"));
  EXPECT_TRUE(fails_with(in_family("union", "demo"), "'union' is a keyword"));
  EXPECT_TRUE(fails_with(in_family("mul_out", "demo"), "ends in '_out'"));
  EXPECT_TRUE(fails_with(in_family("mul", "other"), "the family demo already has mul"));
  EXPECT_TRUE(fails_with(in_family("taken", "demo"), "ops/demo/taken.h already exists"));
  EXPECT_TRUE(fails_with(in_family("step", "../up"), "family's name must be snake_case"));
  EXPECT_TRUE(fails_with(in_family("step", "wrapper"), "ops/wrapper has a BUILD file"));

  const auto in_package = [](const char* name, const char* folder) {
    return [=] { scaffold_in_package(name, package(folder)); };
  };
  EXPECT_TRUE(fails_with(in_package("hidden", "acme"), "repeated from the family demo"));
  EXPECT_TRUE(fails_with(in_package("step", "app"), "app has a BUILD file"));
  EXPECT_TRUE(fails_with(in_package("step", "my/demo"), "Tessera has a family named demo"));
  for (const char* const folder : {"/acme", "my/../../acme", ".", "my/Acme"}) {
    EXPECT_TRUE(fails_with(in_package("step", folder), "a path from the project's root")) << folder;
  }
}

TEST_F(Scaffolding, APackageReportsItsMistakes) {
  struct Mistake {
    const char* file;
    const char* from;
    const char* to;
    const char* cause;
  };
  const Files files = scaffold_in_package("step", package());
  for (const auto& [file, from, to, cause] : std::vector<Mistake>{
           {"my/acme/derivatives.yaml", "grad * input * 2", "grad", "-- --package=my/acme`"},
           {"my/acme/derivatives.yaml", "grad *", "hidden(grad) *", "'hidden' names no operator"},
           {"my/acme/derivatives.yaml", "step:\n ", "#", "add one to my/acme/derivatives.yaml"},
           {"my/acme/ops.yaml", "Step", "Mul", "ops.yaml:1: the name of the functor must start"},
       }) {
    write_files(".", files);
    edit(file, from, to);
    EXPECT_TRUE(fails_with([] { package().generate(); }, cause)) << cause;
  }
}

}  // namespace
}  // namespace tessera::codegen
