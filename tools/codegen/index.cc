#include "tessera/tools/codegen/index.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "tessera/tools/codegen/document.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

constexpr std::string_view kDocstring =
    R"("""Every operator and what it uses. Written by `tools/bazel run //tools/codegen:update_index`.""")";

template <typename Words>
std::string field(std::string_view key, const Words& words) {
  if (words.empty()) return "";
  return absl::StrCat(", \"", key, "\": [\"", absl::StrJoin(words, "\", \""), "\"]");
}

std::set<std::string> set_at(const Item& entry, std::string_view key) {
  if (entry.find(key) == nullptr) return {};
  const std::vector<std::string> words = entry.at(key).words();
  return {words.begin(), words.end()};
}

}  // namespace

// A Starlark dictionary of plain values is also YAML.
Index Index::parse(const std::string& text, const std::string& file) {
  const Item document = Item::parse(
      absl::StrReplaceAll(text, {{R"(""")", "#"}, {" = {", ": {"}, {"\n}", "\n }"}}), file);
  Index index;
  for (const Item& entry : document.at("OPERATORS").map()) {
    index.operators[entry.key()] = {.family = entry.at("family").text(),
                                    .internal = entry.find("internal") != nullptr,
                                    .derivatives = entry.find("derivatives") != nullptr,
                                    .functors = set_at(entry, "functors"),
                                    .libraries = set_at(entry, "libraries"),
                                    .enums = set_at(entry, "enums"),
                                    .uses = set_at(entry, "uses")};
  }
  for (const Item& entry : document.at("ENUMS").map()) {
    index.enums[entry.key()] = {.family = entry.at("family").text(),
                                .values = entry.at("values").words()};
  }
  return index;
}

std::string Index::print() const {
  std::string text = absl::StrCat(kDocstring, "\n\nOPERATORS = {\n");
  const auto begin_line = [&](const std::string& name, const std::string& family) {
    absl::StrAppend(&text, "    \"", name, R"(": {"family": ")", family, "\"");
  };
  for (const auto& [name, op] : operators) {
    begin_line(name, op.family);
    absl::StrAppend(&text, op.internal ? ", \"internal\": True" : "",
                    op.derivatives ? ", \"derivatives\": True" : "", field("functors", op.functors),
                    field("libraries", op.libraries), field("enums", op.enums),
                    field("uses", op.uses), "},\n");
  }
  text += "}\n\nENUMS = {\n";
  for (const auto& [name, entry] : enums) {
    begin_line(name, entry.family);
    absl::StrAppend(&text, field("values", entry.values), "},\n");
  }
  return text + "}\n";
}

void Index::forget(const std::string& family) {
  const auto is_member = [&](const auto& pair) { return pair.second.family == family; };
  std::erase_if(operators, is_member);
  std::erase_if(enums, is_member);
}

std::string Index::operator_of(const std::string& function) const {
  for (const std::string_view suffix : {"", "_", "_out"}) {
    std::string name(absl::StripSuffix(function, suffix));
    if (operators.contains(name)) return name;
  }
  return "";
}

std::string Index::header_of(const std::string& op) const {
  return absl::StrCat("tessera/ops/", operators.at(op).internal ? "internal/" : "", op, ".h");
}

std::string enum_header(const std::string& name) {
  return absl::StrCat("tessera/ops/enums/", snake_case(name), ".h");
}

std::string library_header(const std::string& family, const std::string& library) {
  return absl::StrCat("tessera/ops/", family, "/", library, ".gen.h");
}

}  // namespace tessera::codegen
