#include "tessera/tools/codegen/resolve.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace tessera::codegen {
namespace {

using Role = Token::Role;

// Where an expression stands, which decides the variables that it has.
enum class Scope : char { kForward, kFormula, kAccumulate };

template <typename Visit>
void for_each_expression(const Overload& overload, const Visit& visit) {
  if (overload.composite) visit(*overload.composite, Scope::kForward);
  for (const Redirect& redirect : overload.redirects) {
    visit(redirect.condition, Scope::kForward);
    visit(redirect.call, Scope::kForward);
  }
  if (!overload.derivative) return;
  if (overload.derivative->composite) visit(*overload.derivative->composite, Scope::kForward);
  for (const Formula& formula : overload.derivative->formulas) {
    if (formula.value) visit(*formula.value, Scope::kFormula);
    if (formula.accumulate) visit(*formula.accumulate, Scope::kAccumulate);
  }
}

std::vector<std::string> variables_of(const Schema& schema, Scope scope) {
  std::vector<std::string> names;
  for (const Parameter& parameter : schema.parameters()) names.push_back(parameter.name);
  if (scope == Scope::kForward) return names;
  for (const std::string& result : schema.results) {
    names.push_back(result);
    names.push_back(schema.returns == Returns::kStruct ? "grad_" + result : "grad");
  }
  if (scope == Scope::kAccumulate) names.emplace_back("buffer");
  return names;
}

void check_variables(const Expression& expression, const Schema& schema, Scope scope) {
  const std::vector<std::string> known = variables_of(schema, scope);
  for (const Token& token : expression.tokens) {
    if (token.role == Role::kNeeds) {
      const Parameter* const parameter = schema.find(token.name);
      if (scope == Scope::kForward || parameter == nullptr ||
          !parameter->type.is_differentiable()) {
        fail(expression.where, "needs(", token.name,
             ") is for a formula and one of its tensor arguments");
      }
    } else if ((token.role == Role::kVariable || token.role == Role::kMetadata) &&
               std::ranges::count(known, token.name) == 0) {
      fail(expression.where, "'", token.name, "' names no argument of ", schema.key(),
           "; there are ", absl::StrJoin(known, ", "));
    }
  }
}

std::string require_operator(const std::string& function, const Index& index,
                             const Location& where) {
  std::string name = index.operator_of(function);
  if (name.empty()) {
    fail(where, "'", function,
         "' names no operator (if it is new, run `tools/bazel run //tools/codegen:update_index`)");
  }
  return name;
}

void resolve_parameter(Parameter& parameter, const Index& index, const Location& where) {
  std::vector<std::string> choices;
  if (parameter.type.kind == Kind::kEnum) {
    const auto found = index.enums.find(parameter.type.name);
    if (found == index.enums.end()) {
      fail(where, "unknown type '", parameter.type.name, "'; the types are ", known_types());
    }
    choices = found->second.values;
  }
  if (parameter.default_text.empty()) return;
  const std::optional<std::string> value =
      parameter.type.cpp_default(parameter.default_text, choices);
  if (!value) {
    fail(where, "'", parameter.default_text, "' is no default for '", parameter.name, "', of type ",
         parameter.type.name, choices.empty() ? "" : ": the values are ",
         absl::StrJoin(choices, ", "));
  }
  parameter.cpp_default = *value;
}

IndexedOperator describe(const std::string& family, const Operator& op) {
  IndexedOperator entry;
  entry.family = family;
  entry.internal = op.internal;
  for (const Overload& overload : op.overloads) {
    if (overload.is_pointwise()) entry.functors.insert(overload.functor_header);
    entry.libraries.insert(
        {overload.kernel_library, overload.composite_library, overload.check_library});
    for (const Parameter& parameter : overload.schema.parameters()) {
      if (parameter.type.kind == Kind::kEnum) entry.enums.insert(parameter.type.name);
    }
  }
  entry.libraries.erase("");
  return entry;
}

// A library is linked whole, so each of its operators uses what any of them lists.
void add_library_uses(const Family& family, const Operator& user, Index& index) {
  const std::set<std::string>& libraries = index.operators.at(user.name).libraries;
  for (const Overload& overload : user.overloads) {
    for (const std::string& function : overload.uses) {
      const std::string used = require_operator(function, index, overload.where);
      for (const Operator& op : family.operators) {
        IndexedOperator& entry = index.operators.at(op.name);
        if (std::ranges::find_first_of(entry.libraries, libraries) != entry.libraries.end()) {
          entry.uses.insert(used);
        }
      }
    }
  }
}

}  // namespace

bool is_builtin(const std::string& function) {
  return function == "is_number" || function == "wrap_number";
}

std::set<std::string> called_operators(const Operator& op, const Index& index) {
  std::set<std::string> names;
  for (const Overload& overload : op.overloads) {
    for_each_expression(overload, [&](const Expression& expression, Scope /*scope*/) {
      for (const Token& token : expression.tokens) {
        if (token.role == Role::kSymbol || (token.role == Role::kCall && !is_builtin(token.name))) {
          names.insert(require_operator(token.name, index, expression.where));
        }
      }
    });
  }
  return names;
}

void declare(const Family& family, Index& index) {
  for (const Enum& entry : family.enums) {
    const auto [place, is_new] = index.enums.insert({entry.name, {family.name, entry.values}});
    if (!is_new)
      fail(entry.where, "the enum ", entry.name, " is repeated from the family ",
           place->second.family);
  }
  for (const Operator& op : family.operators) {
    const auto [place, is_new] = index.operators.insert({op.name, describe(family.name, op)});
    if (!is_new) {
      fail(op.overloads[0].where, "the schema of ", op.name, " is repeated from the family ",
           place->second.family);
    }
  }
}

void resolve(Family& family, const Item& derivatives, Index& index) {
  for (Operator& op : family.operators) {
    for (Overload& overload : op.overloads) {
      for (Parameters* parameters : {&overload.schema.positional, &overload.schema.options}) {
        for (Parameter& parameter : *parameters)
          resolve_parameter(parameter, index, overload.where);
      }
    }
  }
  read_derivatives(family, derivatives);
  for (const Operator& op : family.operators) {
    for (const Overload& overload : op.overloads) {
      index.operators.at(op.name).derivatives |= overload.derivative.has_value();
      for_each_expression(overload, [&](const Expression& expression, Scope scope) {
        check_variables(expression, overload.schema, scope);
      });
    }
    index.operators.at(op.name).uses.merge(called_operators(op, index));
    add_library_uses(family, op, index);
  }
  for (const Operator& op : family.operators) index.operators.at(op.name).uses.erase(op.name);
}

}  // namespace tessera::codegen
