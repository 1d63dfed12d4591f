#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::Substitute;

constexpr std::string_view kNotice =
    "<!-- Written by `tools/bazel run //tools/codegen:update_index`. -->\n\n";

std::string signature(const Overload& overload) {
  const Form form = overload.forms[0];
  std::string text =
      Substitute("$0 $1($2);\n", result_type(overload, form), overload.name(form),
                 comma_list(public_parameters(overload, form, /*with_defaults=*/true)));
  if (!overload.options_type.empty()) {
    StrAppend(&text, "\nstruct ", overload.options_type, " {\n");
    for (const Parameter& option : overload.schema.options) {
      StrAppend(&text, Substitute("  $0 $1 = $2;\n", option.type.as_member(), option.name,
                                  option.cpp_default));
    }
    text += "};\n";
  }
  if (overload.schema.returns == Returns::kStruct) {
    StrAppend(&text, "\nstruct ", overload.result_type, " { Tensor ",
              comma_list(overload.schema.results), "; };\n");
  }
  return text;
}

std::string quoted(const std::vector<std::string>& names) {
  return StrCat("`", absl::StrJoin(names, "`, `"), "`");
}

// What follows from the entry's keys.
std::string notes(const Overload& overload) {
  std::vector<std::string> forms;
  for (std::size_t i = 1; i < overload.forms.size(); ++i)
    forms.push_back(overload.name(overload.forms[i]));
  if (!overload.symbol.empty()) forms.push_back("operator" + overload.symbol);
  std::vector<std::string> operands;
  for (const Parameter& parameter : overload.schema.parameters()) {
    if (parameter.type.kind == Kind::kOperand) operands.push_back(parameter.name);
  }
  std::vector<std::string> by_position = names_of(overload.schema.options);
  by_position.resize(overload.shorthand);

  std::string text;
  if (!forms.empty()) StrAppend(&text, "- Other forms: ", quoted(forms), ".\n");
  if (!operands.empty()) StrAppend(&text, "- A tensor or a number: ", quoted(operands), ".\n");
  if (!by_position.empty()) StrAppend(&text, "- Also by position: ", quoted(by_position), ".\n");
  if (!overload.view_of.empty())
    StrAppend(&text, "- The result is a view of `", overload.view_of, "`.\n");
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string emit_reference_page(const Family& family) {
  std::string text = StrCat(kNotice, "# Operators: ", family.name, "\n");
  for (const Operator& op : family.operators) {
    if (op.internal) continue;
    StrAppend(&text, Substitute("\n## $0\n\n`tessera/ops/$0.h`, `//ops:$1`\n", op.name,
                                op.name == "all" ? "reduce_all" : op.name));
    for (const Overload& overload : op.overloads) {
      StrAppend(&text, "\n```cpp\n", signature(overload), "```\n\n", overload.doc, "\n",
                notes(overload));
    }
  }
  for (const Enum& entry : family.enums) {
    std::vector<std::string> values;
    values.reserve(entry.values.size());
    for (const std::string& value : entry.values) values.push_back("k" + pascal_case(value));
    StrAppend(&text, Substitute("\n## $0\n\n$1\n\n$2\n", entry.name, quoted(values), entry.doc));
  }
  return text;
}

std::string emit_reference_contents(const Index& index) {
  std::map<std::string, std::vector<std::string>> links;
  for (const auto& [name, op] : index.operators) {
    if (!op.internal) links[op.family].push_back(Substitute("[`$0`]($1.md#$0)", name, op.family));
  }
  std::string text = StrCat(kNotice, R"(# Operators

Operator `X` is the function `tessera::X`, the header `tessera/ops/X.h` and the label `//ops:X`.
`X_` works in place. `X_out` writes to a tensor that already has the result's shape, and records no
graph. Options are given by name, in their order: `sum(x, 1, {.keepdim = true})`.

| Family | Operators |
|---|---|
)");
  for (const auto& [family, names] : links) {
    StrAppend(&text, Substitute("| [$0]($0.md) | $1 |\n", family, comma_list(names)));
  }
  return text;
}

}  // namespace tessera::codegen
