#include "tessera/tools/codegen/commands.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/resolve.h"

namespace tessera::codegen {
namespace {

constexpr const char* kIndexFile = "ops/index.bzl";

Item load(const std::string& file) {
  return Item::parse(file.empty() ? "" : read_file(file), file);
}

std::vector<FamilyFiles> find_families() {
  std::vector<FamilyFiles> families;
  for (const auto& folder : std::filesystem::directory_iterator("ops")) {
    const std::string name = folder.path().filename();
    const std::string operators = "ops/" + name + "/ops.yaml";
    const std::string derivatives = "autograd/derivatives/" + name + ".yaml";
    if (!folder.is_directory() || !std::filesystem::exists(operators)) continue;
    families.push_back({name, operators, std::filesystem::exists(derivatives) ? derivatives : ""});
  }
  std::ranges::sort(families, {}, &FamilyFiles::name);
  return families;
}

// A damaged index, as after a merge, is simply written anew.
Index previous_index() {
  try {
    return Index::parse(read_file(kIndexFile), kIndexFile);
  } catch (const std::runtime_error&) {
    return {};
  }
}

void restore(const std::string& family, const Index& previous, Index& index) {
  index.forget(family);
  for (const auto& pair : previous.operators) {
    if (pair.second.family == family) index.operators.insert(pair);
  }
  for (const auto& pair : previous.enums) {
    if (pair.second.family == family) index.enums.insert(pair);
  }
}

}  // namespace

Files generate_family(const FamilyFiles& files, const std::string& index_file) {
  const Index checked_in = Index::parse(read_file(index_file), index_file);
  Family family = read_operators(files.name, load(files.operators));
  Index index = checked_in;
  index.forget(family.name);
  declare(family, index);
  resolve(family, load(files.derivatives), index);
  if (index != checked_in) {
    throw std::runtime_error(index_file + ": out of date for " + files.operators +
                             "; run `tools/bazel run //tools/codegen:update_index`");
  }
  return emit_sources(family, index);
}

CheckedIn generate_checked_in() {
  const Index previous = previous_index();
  CheckedIn result;
  Index index;
  const auto attempt = [&](const std::string& family, const auto& step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      result.errors += std::string(error.what()) + "\n";
      restore(family, previous, index);
    }
  };
  std::vector<Family> families;
  std::map<std::string, std::string> derivatives;
  for (const FamilyFiles& files : find_families()) {
    attempt(files.name, [&] {
      Family family = read_operators(files.name, load(files.operators));
      declare(family, index);
      families.push_back(std::move(family));
      derivatives[files.name] = files.derivatives;
    });
  }
  for (Family& family : families) {
    attempt(family.name, [&] {
      resolve(family, load(derivatives.at(family.name)), index);
      result.files["docs/operators/" + family.name + ".md"] = emit_reference_page(family);
    });
  }
  result.files[kIndexFile] = index.print();
  result.files["docs/operators/README.md"] = emit_reference_contents(index);
  return result;
}

}  // namespace tessera::codegen
