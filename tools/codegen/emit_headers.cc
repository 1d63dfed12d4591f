#include <algorithm>
#include <set>

#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::Substitute;

std::string options_struct(const Overload& overload) {
  std::string members = "[[no_unique_address]] internal::ByName by_name = {};\n";
  for (const Parameter& option : overload.schema.options) {
    StrAppend(&members, option.type.as_member(), " ", option.name, " = ", option.cpp_default,
              ";\n");
  }
  return Substitute("struct $0 {\n$1};\n\n", overload.options_type, indent(members));
}

std::string result_struct(const Overload& overload) {
  std::string members;
  for (const std::string& name : overload.schema.results)
    StrAppend(&members, "  Tensor ", name, ";\n");
  return Substitute("struct $0 {\n$1};\n\n", overload.result_type, members);
}

// An inline function that passes `arguments` on to the main one. If it `yields`, it is a template,
// so that a call which fits both, such as one that ends in `{}`, goes to the main one.
struct Forwarder {
  std::string text() const {
    return Substitute("$0 $1 $2($3) {\n  return $4($5);\n}\n",
                      yields ? "template <typename = void>" : "inline", result, name,
                      comma_list(parameters), callee, comma_list(arguments));
  }

  std::string result;
  std::string name;
  std::string callee;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  bool yields = false;
};

Forwarder forwarder(const Overload& overload, Form form, bool with_defaults) {
  const std::string name = overload.name(form);
  const bool is_hidden = overload.schema.find(name) != nullptr;
  Forwarder result = {.result = result_type(overload, form),
                      .name = name,
                      .callee = is_hidden ? "tessera::" + name : name,
                      .parameters = public_parameters(overload, form, with_defaults),
                      .arguments = names_of(overload.schema.positional)};
  if (form == Form::kOut) result.arguments.insert(result.arguments.begin(), "out");
  if (!overload.options_type.empty()) result.arguments.emplace_back("options");
  return result;
}

// `base` with a number in each combination of the Tensor|Scalar places. With nothing but numbers,
// pow(2, 3) would stop meaning the standard function, so that one is left out.
std::string with_numbers(const Forwarder& base, const Overload& overload, Form form) {
  const Parameters& positional = overload.schema.positional;
  std::vector<std::size_t> places;
  for (std::size_t i = form == Form::kInPlace ? 1 : 0; i < positional.size(); ++i) {
    if (positional[i].type.kind == Kind::kOperand) places.push_back(i);
  }
  const unsigned combinations =
      (1U << places.size()) - (places.size() == positional.size() ? 1 : 0);
  std::string text;
  for (unsigned numbers = 1; numbers < combinations; ++numbers) {
    Forwarder variant = base;
    for (std::size_t k = 0; k < places.size(); ++k) {
      if ((numbers >> k & 1U) == 0) continue;
      const std::string& name = positional[places[k]].name;
      const std::size_t at = places[k] + (form == Form::kOut ? 1 : 0);
      variant.parameters[at] = "Scalar " + name;
      variant.arguments[at] = StrCat("internal::wrap_number(", name, ")");
    }
    text += variant.text();
  }
  return text;
}

// Options straight after the required parameters: sum(x, {.dtype = ...}).
std::string without_defaulted(const Overload& overload, Form form) {
  if (overload.options_type.empty()) return "";
  Forwarder variant = forwarder(overload, form, /*with_defaults=*/false);
  variant.yields = true;
  std::string text;
  const Parameters& positional = overload.schema.positional;
  for (std::size_t i = positional.size(); i-- > 0;) {
    if (positional[i].cpp_default.empty()) break;
    const std::size_t at = i + (form == Form::kOut ? 1 : 0);
    const std::string& value = positional[i].cpp_default;
    variant.parameters.erase(variant.parameters.begin() + static_cast<std::ptrdiff_t>(at));
    variant.arguments[at] = value.starts_with('{') ? positional[i].type.as_member() + value : value;
    text += variant.text();
  }
  return text;
}

// Options by position: linear(x, weight, bias).
std::string shorthands(const Overload& overload, Form form) {
  if (overload.shorthand == 0) return "";
  Forwarder variant = forwarder(overload, form, /*with_defaults=*/false);
  variant.parameters.pop_back();
  std::vector<std::string> members;
  std::string text;
  for (std::size_t i = 0; i < overload.shorthand; ++i) {
    const Parameter& option = overload.schema.options[i];
    const bool is_operand = option.type.kind == Kind::kOperand;
    variant.parameters.push_back(
        StrCat(is_operand ? "const Operand&" : option.type.as_parameter(), " ", option.name));
    members.push_back(Substitute(".$0 = $0", option.name));
    variant.arguments.back() = StrCat(overload.options_type, "{", comma_list(members), "}");
    variant.yields = i == 0;
    text += variant.text() + with_numbers(variant, overload, form);
  }
  return text;
}

std::string symbols(const Overload& overload, Form form) {
  const std::string& symbol = overload.symbol;
  const Parameters& positional = overload.schema.positional;
  const bool assigns =
      positional.size() == 2 && symbol.size() == 1 && symbol != "<" && symbol != ">";
  if (symbol.empty() || form == Form::kOut || (form == Form::kInPlace && !assigns)) return "";
  const Forwarder variant = {.result = "Tensor",
                             .name = StrCat("operator", symbol, form == Form::kInPlace ? "=" : ""),
                             .callee = overload.name(form),
                             .parameters = declarations_of(positional),
                             .arguments = names_of(positional)};
  return variant.text() + with_numbers(variant, overload, form);
}

std::string declarations(const Overload& overload, Form form) {
  std::string comment = overload.doc;
  if (form == Form::kOut)
    comment = "Writes to `out`, which has the result's shape, and returns it.";
  if (form == Form::kInPlace && !overload.schema.mutates()) {
    comment = StrCat("Writes to `", overload.schema.positional[0].name, "`, and returns it.");
  }
  const Forwarder main = forwarder(overload, form, /*with_defaults=*/true);
  return StrCat(as_comment(comment),
                Substitute("$0 $1($2);\n", main.result, main.name, comma_list(main.parameters)),
                with_numbers(main, overload, form), without_defaulted(overload, form),
                shorthands(overload, form), symbols(overload, form), "\n");
}

std::string library_declarations(const Overload& overload, const std::string& library) {
  const std::string parameters = comma_list(declarations_of(overload.schema.parameters()));
  std::string text;
  if (overload.check_library == library) {
    StrAppend(&text, "void ", overload.schema.name, "_check(", parameters, ");\n");
  }
  if (overload.kernel_library != library && overload.composite_library != library) return text;
  for (const Form form : overload.forms) {
    if (form == Form::kOut) continue;
    StrAppend(&text, form == Form::kPlain ? overload.result_type : "void", " ",
              library_function(overload, form), "(", parameters, ");\n");
  }
  return text;
}

// What `int[]|Name` is in C++.
std::string ints_or_enum(const Enum& entry) {
  return Substitute(R"(// One integer, a list of them, or a $0: `1`, `{1, 2}`, `$0::k$1`.
struct IntsOr$0 {
  // NOLINTBEGIN(google-explicit-constructor): stands for any of these in a call.
  IntsOr$0($0 value) : choice(value) {}
  IntsOr$0(std::initializer_list<std::int64_t> values) : ints(values) {}

  template <typename Values>
    requires std::is_convertible_v<const Values&, List<std::int64_t>>
  IntsOr$0(const Values& values) : ints(values) {}
  // NOLINTEND(google-explicit-constructor)

  List<std::int64_t> ints;  // empty if there is a choice
  std::optional<$0> choice;
};

)",
                    entry.name, pascal_case(entry.values.front()));
}

}  // namespace

std::string emit_enum_header(const Family& family, const Enum& entry) {
  std::string values;
  std::string cases;
  for (const std::string& value : entry.values) {
    StrAppend(&values, "  k", pascal_case(value), ",\n");
    StrAppend(&cases, Substitute("  if (value == $0::k$1) return \"$2\";\n", entry.name,
                                 pascal_case(value), value));
  }
  const std::string body = Substitute(R"($0enum class $1 : unsigned char {
$2};

#ifndef __CUDACC_RTC__  // functors include this header, and NVRTC takes no host functions
constexpr const char* to_string($1 value) {
$3  return "invalid";
}
#endif

)",
                                      as_comment(entry.doc), entry.name, values, cases);
  if (entry.or_ints) {
    return StrCat(banner(family), "#pragma once\n\n",
                  include_lines({"<optional>", "tessera/core/list.h"}),
                  in_namespace("tessera", body + ints_or_enum(entry)));
  }
  return StrCat(banner(family), "#pragma once\n\n", in_namespace("tessera", body));
}

std::string emit_operator_header(const Family& family, const Operator& op) {
  std::set<std::string> headers = {"tessera/core/tensor.h"};
  std::set<std::string> types;
  std::string body;
  for (const Overload& overload : op.overloads) {
    for (const Parameter& parameter : overload.schema.parameters()) {
      if (parameter.type.kind == Kind::kEnum) headers.insert(enum_header(parameter.type.name));
      if (parameter.type.kind == Kind::kOperand) headers.insert("tessera/core/operand.h");
      if (parameter.type.kind == Kind::kSubscriptList) headers.insert("tessera/core/subscript.h");
      if (parameter.type.kind == Kind::kGenerator) headers.insert("tessera/core/generator.h");
      if (parameter.type.kind == Kind::kString) headers.insert({"<string>", "<string_view>"});
    }
    if (!overload.options_type.empty() && types.insert(overload.options_type).second) {
      body += options_struct(overload);
    }
    if (overload.schema.returns == Returns::kStruct && types.insert(overload.result_type).second) {
      body += result_struct(overload);
    }
    for (const Form form : overload.forms) body += declarations(overload, form);
    if (op.internal && overload.is_pointwise()) {
      StrAppend(&body, "extern const struct PointwiseOperator ", descriptor_name(overload),
                ";\n\n");
    }
  }
  return StrCat(banner(family), "#pragma once\n\n", include_lines(headers),
                in_namespace(namespace_of(op), body));
}

std::string emit_library_header(const Family& family, const std::string& library,
                                const Index& index) {
  std::set<std::string> headers;
  std::string body;
  for (const Operator& op : family.operators) {
    if (!index.operators.at(op.name).libraries.contains(library)) continue;
    headers.insert(index.header_of(op.name));
    for (const Overload& overload : op.overloads) body += library_declarations(overload, library);
  }
  return StrCat(banner(family), "#pragma once\n\n", include_lines(headers),
                in_namespace("tessera::internal", body + "\n"));
}

}  // namespace tessera::codegen
