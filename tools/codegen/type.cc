#include "tessera/tools/codegen/type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

struct Spelling {
  std::string_view schema;
  std::string_view parameter;
  std::string_view member;
  std::string_view boxed;
  std::string_view unbox;
};

// In the order of Kind.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"Tensor", "const Tensor&", "Tensor", "kTensor", "to_tensor"},
    {"IndexTensor", "const Tensor&", "Tensor", "kTensor", "to_tensor"},
    {"BoolTensor", "const Tensor&", "Tensor", "kTensor", "to_tensor"},
    {"Tensor|Scalar", "const Tensor&", "Operand", "kTensorOrScalar", "to_tensor"},
    {"Tensor[]", "TensorList", "List<Tensor>", "kTensorList", "to_tensor_list"},
    {"Subscript[]", "SubscriptList", "List<Subscript>", "kSubscriptList", "to_subscript_list"},
    {"int[]", "IntList", "List<std::int64_t>", "kIntList", "to_int_list"},
    {"float[]", "FloatList", "List<double>", "kFloatList", "to_float_list"},
    {"int", "std::int64_t", "std::int64_t", "kInt", "to_int"},
    {"float", "double", "double", "kFloat", "to_float"},
    {"bool", "bool", "bool", "kBool", "to_bool"},
    {"Scalar", "Scalar", "Scalar", "kScalar", "to_scalar"},
    {"DType", "DType", "DType", "kString", ""},
    {"Device", "Device", "Device", "kDevice", "to_device"},
    {"Generator", "const Generator&", "Generator", "kGenerator", "to_generator"},
    {"str", "std::string_view", "std::string", "kString", "to_text"},
});

Spelling spelling_of(const Type& type) {
  if (type.kind == Kind::kEnum) return {type.name, type.name, type.name, "kString", ""};
  return kSpellings.at(static_cast<std::size_t>(type.kind));
}

bool is_integer(std::string_view text) {
  std::int64_t value = 0;
  return absl::SimpleAtoi(text, &value);
}

std::optional<std::string> number_default(std::string_view text, bool reals) {
  double value = 0;
  if (!(reals ? absl::SimpleAtod(text, &value) : is_integer(text))) return std::nullopt;
  if (std::isnan(value)) return "__builtin_nan(\"\")";
  if (std::isinf(value)) return value < 0 ? "-__builtin_inf()" : "__builtin_inf()";
  return std::string(absl::StripAsciiWhitespace(text));
}

std::optional<std::string> list_default(std::string_view text, bool reals) {
  if (absl::ConsumePrefix(&text, "[") != absl::ConsumeSuffix(&text, "]")) return std::nullopt;
  for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    if (!number_default(item, reals)) return std::nullopt;
  }
  return absl::StrCat("{", text, "}");
}

std::optional<std::string> choice_default(std::string_view type, std::string_view text,
                                          const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, text) == 0) return std::nullopt;
  const std::string value = pascal_case(text);
  return absl::StrCat(
      type, "::k",
      type == "DType" ? absl::StrReplaceAll(value, {{"Ui", "UI"}, {"Bf", "BF"}}) : value);
}

}  // namespace

std::optional<Type> Type::parse(std::string_view text) {
  if (absl::ConsumePrefix(&text, "int[]|")) {
    std::optional<Type> type = parse(text);
    if (!type || type->kind != Kind::kEnum || type->optional || type->or_ints) return std::nullopt;
    type->or_ints = true;
    return type;
  }
  const bool is_optional = absl::ConsumeSuffix(&text, "?");
  const auto* const found = std::ranges::find(kSpellings, text, &Spelling::schema);
  if (found == kSpellings.end() && !is_pascal_case(text)) return std::nullopt;
  return Type{.kind = static_cast<Kind>(found - kSpellings.begin()),
              .optional = is_optional,
              .name = std::string(text)};
}

std::string Type::as_parameter() const {
  if (or_ints) return absl::StrCat("const ", as_member(), "&");
  if (!needs_optional()) return std::string(spelling_of(*this).parameter);
  return kind == Kind::kGenerator ? absl::StrCat("const ", as_member(), "&") : as_member();
}

std::string Type::as_member() const {
  if (or_ints) return "IntsOr" + name;
  const std::string_view member = spelling_of(*this).member;
  return needs_optional() ? absl::StrCat("std::optional<", member, ">") : std::string(member);
}

std::string Type::boxed_type() const {
  return absl::StrCat("Type::", or_ints ? "kIntList" : spelling_of(*this).boxed);
}

std::string Type::unbox(std::string_view value) const {
  std::string function(spelling_of(*this).unbox);
  if (function.empty()) function = absl::StrCat("to_enum<", name, ", k", name, "Choices>");
  if (or_ints) {
    return absl::Substitute("$0.get_if<Ints>() != nullptr ? $1(to_int_list($0)) : $1($2($0))",
                            value, as_member(), function);
  }
  if (needs_optional()) return absl::StrCat("to_optional(", value, ", ", function, ")");
  return absl::StrCat(function, "(", value, ")");
}

std::optional<std::string> Type::cpp_default(std::string_view text,
                                             const std::vector<std::string>& choices) const {
  if (text == "None") {
    if (!optional) return std::nullopt;
    return needs_optional() ? "std::nullopt" : "{}";
  }
  if ((kind == Kind::kBool || kind == Kind::kScalar) && (text == "True" || text == "False")) {
    return text == "True" ? "true" : "false";
  }
  switch (kind) {
    case Kind::kInt:
    case Kind::kFloat:
    case Kind::kScalar:
      return number_default(text, kind != Kind::kInt);
    case Kind::kIntList:
    case Kind::kFloatList:
      return list_default(text, kind == Kind::kFloatList);
    case Kind::kDType:
      return choice_default(name, text, dtype_names());
    case Kind::kEnum:
      return or_ints ? list_default(text, /*reals=*/false) : choice_default(name, text, choices);
    default:
      return std::nullopt;
  }
}

std::string Type::boxed_default(std::string_view text) const {
  if (text == "None") return "Value()";
  const std::string value = cpp_default(text).value_or("");
  if (kind == Kind::kIntList || or_ints) return absl::StrCat("Value(Ints", value, ")");
  if (kind == Kind::kDType || kind == Kind::kEnum) return absl::StrCat("Value(\"", text, "\")");
  if (kind == Kind::kFloatList) return absl::StrCat("Value(Floats", value, ")");
  if (kind == Kind::kFloat) return absl::StrCat("Value(double{", value, "})");
  return absl::StrCat("Value(", value, ")");
}

std::string known_types() {
  std::string text;
  for (const Spelling& spelling : kSpellings) absl::StrAppend(&text, spelling.schema, ", ");
  return text + "or the name of an `enum` entry";
}

const std::vector<std::string>& dtype_names() {
  static const std::vector<std::string> names = {"bool",    "uint8",  "int8",    "int16",
                                                 "int32",   "int64",  "float16", "bfloat16",
                                                 "float32", "float64"};
  return names;
}

}  // namespace tessera::codegen
