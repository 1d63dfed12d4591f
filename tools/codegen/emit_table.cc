#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::Substitute;

constexpr std::string_view kNamespace = "tessera::internal::by_name";

bool has_choices(const Type& type) { return type.kind == Kind::kEnum || type.kind == Kind::kDType; }

bool writes_several(const Overload& overload, Form form) {
  return form == Form::kOut && overload.schema.returns == Returns::kStruct;
}

// A number cannot be written to.
Parameters parameters_of(const Overload& overload, Form form) {
  Parameters parameters = overload.schema.parameters();
  const Type tensor = {.kind = Kind::kTensor, .optional = false, .name = "Tensor"};
  if (form == Form::kInPlace) parameters[0].type = tensor;
  if (form == Form::kOut) {
    const Type list = {.kind = Kind::kTensorList, .optional = false, .name = "Tensor[]"};
    parameters.insert(parameters.begin(),
                      {writes_several(overload, form) ? list : tensor, "out", "", ""});
  }
  return parameters;
}

std::string parameter_table(const std::string& name, const Parameters& parameters) {
  std::string rows;
  for (const Parameter& parameter : parameters) {
    const Type& type = parameter.type;
    const std::string fallback =
        parameter.default_text.empty()
            ? "nullptr"
            : StrCat("[] { return ", type.boxed_default(parameter.default_text), "; }");
    StrAppend(&rows, Substitute("    {\"$0\", $1, $2, $3$4},\n", parameter.name, type.boxed_type(),
                                type.optional, fallback,
                                has_choices(type) ? StrCat(", k", type.name, "Choices") : ""));
  }
  return Substitute("constexpr std::array<Parameter, $0> $1 = {{\n$2}};\n\n", parameters.size(),
                    name, rows);
}

std::string invoker(const std::string& name, const Operator& op, const Overload& overload,
                    Form form) {
  std::vector<std::string> arguments;
  std::vector<std::string> options;
  const Parameters parameters = parameters_of(overload, form);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string value = parameters[i].type.unbox(StrCat("arguments[", i, "]"));
    if (i + overload.schema.options.size() < parameters.size()) {
      arguments.push_back(value);
    } else {
      options.push_back(StrCat(".", parameters[i].name, " = ", value));
    }
  }
  std::string unpacking;
  if (writes_several(overload, form)) {
    const std::size_t count = overload.schema.results.size();
    unpacking = Substitute(R"(const TensorList out = $0;
if (out.size() != $1) throw Error("$2", "out must hold $1 tensors");
)",
                           arguments[0], count, overload.name(form));
    std::vector<std::string> members(count);
    for (std::size_t i = 0; i < count; ++i) members[i] = StrCat("out[", i, "]");
    arguments[0] = StrCat(overload.result_type, "{", comma_list(members), "}");
  }
  if (!options.empty())
    arguments.push_back(StrCat(overload.options_type, "{", comma_list(options), "}"));
  const std::string call =
      Substitute("$0::$1($2)", namespace_of(op), overload.name(form), comma_list(arguments));
  const std::string body = overload.schema.returns == Returns::kStruct
                               ? Substitute("const auto [$0] = $1;\nreturn Tensors{$0};\n",
                                            comma_list(overload.schema.results), call)
                               : StrCat("return ", call, ";\n");
  return Substitute("Value $0([[maybe_unused]] const Value* arguments) {\n$1}\n\n", name,
                    indent(unpacking + body));
}

std::string choice_tables(const Family& family, const Index& index) {
  std::map<std::string, std::vector<std::string>> choices;
  for (const Operator& op : family.operators) {
    for (const Overload& overload : op.overloads) {
      for (const Parameter& parameter : overload.schema.parameters()) {
        const Type& type = parameter.type;
        if (!has_choices(type)) continue;
        choices[type.name] =
            type.kind == Kind::kDType ? dtype_names() : index.enums.at(type.name).values;
      }
    }
  }
  std::string text;
  for (const auto& [name, values] : choices) {
    StrAppend(&text, Substitute("constexpr std::string_view k$0Names[] = {\"$1\"};\n"
                                "constexpr ListRef<std::string_view> k$0Choices(k$0Names, $2);\n\n",
                                name, absl::StrJoin(values, "\", \""), values.size()));
  }
  return text;
}

}  // namespace

std::string emit_table_header(const Family& family) {
  return StrCat(banner(family), "#pragma once\n\n", include_lines({"tessera/ops/by_name/table.h"}),
                in_namespace(kNamespace, StrCat("Table ", family.name, "_operators();\n\n")));
}

std::string emit_table(const Family& family, const Index& index) {
  std::set<std::string> headers = {"<array>", library_header(family.name, "table"),
                                   "tessera/ops/by_name/unbox.h"};
  std::string body = choice_tables(family, index);
  std::string entries;
  int count = 0;
  for (const Operator& op : family.operators) {
    headers.insert(index.header_of(op.name));
    for (const auto& [form, form_name] : std::map<Form, std::string>{
             {Form::kPlain, "Plain"}, {Form::kInPlace, "InPlace"}, {Form::kOut, "Out"}}) {
      for (const Overload& overload : op.overloads) {
        if (std::ranges::count(overload.forms, form) == 0) continue;
        const std::string id = pascal_case(overload.schema.key()) + form_name;
        const std::string function = "call_" + snake_case(id);
        StrAppend(&body, parameter_table("k" + id, parameters_of(overload, form)),
                  invoker(function, op, overload, form));
        const std::string name = overload.name(form);
        const std::string out = writes_several(overload, form) ? "Tensor[] out, " : "Tensor out, ";
        StrAppend(
            &entries,
            Substitute("    {\"$0\", \"$1\", \"$2\", Form::k$3, $4, $5, $6, k$7, $8},\n", name,
                       op.name, overload.schema.spell(name, form == Form::kOut ? out : ""),
                       form_name, op.internal, overload.is_differentiable(),
                       !overload.view_of.empty(), id, function));
        ++count;
      }
    }
  }
  StrAppend(&body,
            Substitute("constexpr std::array<Entry, $0> kEntries = {{\n$1}};\n\n", count, entries));
  return StrCat(banner(family), include_lines(headers),
                in_namespace(kNamespace, StrCat(in_namespace("", body), "Table ", family.name,
                                                "_operators() { return kEntries; }\n\n")));
}

}  // namespace tessera::codegen
