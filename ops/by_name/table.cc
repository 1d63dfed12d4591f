#include "tessera/ops/by_name/table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera::internal::by_name {
namespace {

std::string describe_choices(const Parameter& parameter) {
  std::string text = "one of ";
  for (const std::string_view& choice : parameter.choices) {
    text += concat(&choice == parameter.choices.begin() ? "'" : ", '", choice, "'");
  }
  return text;
}

std::string describe(const Parameter& parameter) {
  switch (parameter.type) {
    case Type::kTensor:
      return "a tensor";
    case Type::kTensorOrScalar:
      return "a tensor or a number";
    case Type::kTensorList:
      return "a list of tensors";
    case Type::kSubscriptList:
      return "a list of subscripts";
    case Type::kInt:
      return "an integer";
    case Type::kFloat:
    case Type::kScalar:
      return "a number";
    case Type::kBool:
      return "a bool";
    case Type::kIntList:
      if (parameter.choices.empty()) return "a list of integers";
      return "a list of integers or " + describe_choices(parameter);
    case Type::kFloatList:
      return "a list of numbers";
    case Type::kGenerator:
      return "a generator";
    case Type::kDevice:
      return "a device";
    case Type::kString:
      break;
  }
  return parameter.choices.empty() ? "a string" : describe_choices(parameter);
}

bool is_choice(const Parameter& parameter, const std::string& text) {
  if (parameter.type == Type::kDevice) return text.starts_with("cpu") || text.starts_with("cuda");
  return parameter.choices.empty() ||
         std::ranges::find(parameter.choices, text) != parameter.choices.end();
}

std::optional<Value> as_subscripts(const Value& value) {
  if (const auto* ints = value.get_if<Ints>()) return Subscripts(ints->begin(), ints->end());
  if (const auto* list = value.get_if<Tensors>()) return Subscripts(list->begin(), list->end());
  return value.get_if<Subscripts>() != nullptr ? std::optional(value) : std::nullopt;
}

// The commonest arguments, which need no conversion.
bool fits_as_it_is(const Parameter& parameter, const Value& value) {
  if (value.get_if<Tensor>() != nullptr) {
    return parameter.type == Type::kTensor || parameter.type == Type::kTensorOrScalar;
  }
  const auto* const number = value.get_if<Scalar>();
  return parameter.type == Type::kInt && number != nullptr && number->dtype() == DType::kInt64;
}

// The value as the parameter's own type, if it can be that.
std::optional<Value> coerce(const Parameter& parameter, const Value& value) {
  const auto same_if = [&](bool fits) { return fits ? std::optional(value) : std::nullopt; };
  if (value.is_none()) return same_if(parameter.optional);
  const auto* const number = value.get_if<Scalar>();
  const auto* const ints = value.get_if<Ints>();
  const bool is_integer = number != nullptr && number->dtype() == DType::kInt64;
  switch (parameter.type) {
    case Type::kTensor:
      return same_if(value.get_if<Tensor>() != nullptr);
    case Type::kTensorOrScalar:
      return same_if(value.get_if<Tensor>() != nullptr || number != nullptr);
    case Type::kTensorList:
      if (ints != nullptr && ints->empty()) return Value(Tensors());
      return same_if(value.get_if<Tensors>() != nullptr);
    case Type::kSubscriptList:
      return as_subscripts(value);
    case Type::kInt:
      return same_if(is_integer);
    case Type::kFloat:
      if (number == nullptr) return std::nullopt;
      return Value(number->to<double>());
    case Type::kBool:
      return same_if(number != nullptr && number->dtype() == DType::kBool);
    case Type::kScalar:
      return same_if(number != nullptr);
    case Type::kIntList:
      if (is_integer) return Value(Ints{number->to<std::int64_t>()});
      if (ints == nullptr && !parameter.choices.empty()) break;  // int[]|Enum
      return same_if(ints != nullptr);
    case Type::kFloatList:
      if (number != nullptr) return Value(Floats{number->to<double>()});
      if (ints != nullptr) return Value(Floats(ints->begin(), ints->end()));
      return same_if(value.get_if<Floats>() != nullptr);
    case Type::kGenerator:
      return same_if(value.get_if<Generator>() != nullptr);
    case Type::kString:
    case Type::kDevice:
      break;
  }
  const auto* const text = value.get_if<std::string>();
  return same_if(text != nullptr && is_choice(parameter, *text));
}

// Whether `keyword` is False for a flag that another overload requires, as nonzero's `as_tuple`.
// Such a flag picks the type of the result, so False means the overload without it.
bool declines_overload(Table overloads, const Keyword& keyword) {
  const auto* const number = keyword.value.get_if<Scalar>();
  if (number == nullptr || number->dtype() != DType::kBool || number->to<bool>()) return false;
  return std::ranges::any_of(overloads, [&](const Entry& entry) {
    return std::ranges::any_of(entry.parameters, [&](const Parameter& parameter) {
      return parameter.name == keyword.name && parameter.type == Type::kBool &&
             parameter.default_value == nullptr;
    });
  });
}

// Fills `arguments`, or returns why the call does not fit.
std::optional<std::string> try_bind(Table overloads, const Entry& entry, ListRef<Value> positional,
                                    ListRef<Keyword> keywords, std::vector<Value>& arguments) {
  const ListRef<Parameter> parameters = entry.parameters;
  if (positional.size() > parameters.size()) {
    return concat("at most ", parameters.size(), " arguments are taken, got ", positional.size());
  }
  for (const Keyword& keyword : keywords) {
    const auto* const found = std::ranges::find(parameters, keyword.name, &Parameter::name);
    if (found == parameters.end() && declines_overload(overloads, keyword)) continue;
    if (found == parameters.end()) return concat("there is no parameter '", keyword.name, "'");
    if (found < parameters.begin() + positional.size() ||
        std::ranges::count(keywords, keyword.name, &Keyword::name) > 1) {
      return concat(keyword.name, " is given twice");
    }
  }
  arguments.clear();
  arguments.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    const Value* given =
        arguments.size() < positional.size() ? &positional[arguments.size()] : nullptr;
    for (const Keyword& keyword : keywords) {
      if (keyword.name == parameter.name) given = &keyword.value;
    }
    if (given == nullptr) {
      if (parameter.default_value == nullptr) return concat(parameter.name, " is required");
      arguments.push_back(parameter.default_value());
      continue;
    }
    if (fits_as_it_is(parameter, *given)) {
      arguments.push_back(*given);
      continue;
    }
    std::optional<Value> coerced = coerce(parameter, *given);
    if (!coerced) return concat(parameter.name, " must be ", describe(parameter), ", got ", *given);
    arguments.push_back(*std::move(coerced));
  }
  return std::nullopt;
}

}  // namespace

Table find(Table table, std::string_view name) {
  const Entry* const first = std::ranges::find(table, name, &Entry::name);
  check(first != table.end(), "there is no operator '", name, "'");
  const Entry* last = first;
  while (last != table.end() && last->name == name) ++last;
  return {first, static_cast<std::size_t>(last - first)};
}

const Value& BoundCall::operator[](std::string_view name) const {
  const auto* const found = std::ranges::find(entry->parameters, name, &Parameter::name);
  check(found != entry->parameters.end(), entry->name, ": there is no parameter '", name, "'");
  return arguments[found - entry->parameters.begin()];
}

BoundCall bind(Table overloads, ListRef<Value> positional, ListRef<Keyword> keywords) {
  BoundCall call = {.entry = nullptr, .arguments = {}};
  std::string reasons;
  for (const Entry& entry : overloads) {
    const std::optional<std::string> reason =
        try_bind(overloads, entry, positional, keywords, call.arguments);
    if (!reason) {
      call.entry = &entry;
      return call;
    }
    if (overloads.size() == 1) throw Error(entry.name, *reason);
    reasons += concat("\n  ", entry.schema, "\n    ", *reason);
  }
  throw Error(overloads.front().name, "the arguments fit no overload:" + reasons);
}

}  // namespace tessera::internal::by_name
