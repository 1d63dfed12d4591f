#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

#include "tessera/tools/codegen/family.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

Expression expression_of(const Item& item) { return Expression::parse(item.text(), item.where()); }

Formula read_formula(const Item& item, const Schema& schema, std::set<std::string>& covered) {
  Formula formula;
  for (const std::string_view part : absl::StrSplit(item.key(), ',')) {
    const std::string& name = formula.arguments.emplace_back(absl::StripAsciiWhitespace(part));
    const Parameter* const parameter = schema.find(name);
    if (parameter == nullptr)
      fail(item.where(), "'", name, "' names no argument of ", schema.key());
    if (!parameter->type.is_differentiable()) {
      fail(item.where(), "'", name, "' is a ", parameter->type.name, ", which has no gradient");
    }
    if (!covered.insert(name).second) fail(item.where(), "'", name, "' already has a formula");
  }
  if (item.is_map()) {
    item.allow_keys({"accumulate", "value"});
    if (formula.arguments.size() > 1 || !schema.find(formula.arguments[0])->type.is_tensor()) {
      fail(item.where(), "'accumulate' is for a single tensor");
    }
    formula.accumulate = expression_of(item.at("accumulate"));
    if (const Item* value = item.find("value")) formula.value = expression_of(*value);
  } else if (item.text() != "none") {
    formula.value = expression_of(item);
  }
  return formula;
}

void check_coverage(const Item& entry, const Overload& overload,
                    const std::set<std::string>& covered) {
  bool after_list = false;
  for (const Parameter& parameter : overload.schema.parameters()) {
    if (!parameter.type.is_differentiable()) continue;
    if (!covered.contains(parameter.name)) {
      fail(entry.where(), "the derivative of ", entry.key(), " has no formula for '",
           parameter.name, "'; write 'none' if no gradient flows to it");
    }
    if (after_list)
      fail(overload.where, "no Tensor may follow a Tensor[] in an operator with formulas");
    after_list = parameter.type.kind == Kind::kTensorList;
  }
  if (overload.schema.returns == Returns::kTensorList) {
    fail(overload.where, "an operator that returns Tensor[] takes its derivative from a composite");
  }
}

Derivative read_derivative(const Item& entry, const Overload& overload, int position) {
  if (overload.is_composite() || !overload.is_differentiable()) {
    fail(entry.where(), entry.key(), " is ",
         overload.is_composite() ? "a composite" : "not differentiable",
         ", so it takes no derivative");
  }
  Derivative derivative;
  derivative.node = absl::StrCat(pascal_case(overload.schema.name), "Backward", position);
  std::set<std::string> covered;
  for (const Item& item : entry.map()) {
    if (item.key() == "node") {
      if (!is_pascal_case(item.text())) fail(item.where(), "'node' must be a PascalCase name");
      derivative.node = item.text();
    } else if (item.key() == "composite") {
      derivative.composite = expression_of(item);
    } else {
      derivative.formulas.push_back(read_formula(item, overload.schema, covered));
    }
  }
  if (!derivative.composite) {
    check_coverage(entry, overload, covered);
  } else if (!covered.empty() || std::ranges::count(overload.forms, Form::kInPlace) != 0) {
    fail(entry.where(), "a 'composite' derivative goes with neither formulas nor an in-place form");
  }
  return derivative;
}

}  // namespace

void read_derivatives(Family& family, const Item& document) {
  for (const Item& entry : document.map()) {
    bool found = false;
    for (Operator& op : family.operators) {
      for (int i = 0; i < std::ssize(op.overloads); ++i) {
        if (op.overloads[i].schema.key() != entry.key()) continue;
        op.overloads[i].derivative = read_derivative(entry, op.overloads[i], i);
        found = true;
      }
    }
    if (!found)
      fail(entry.where(), "'", entry.key(), "' names no schema of the family ", family.name);
  }
  for (const Operator& op : family.operators) {
    for (const Overload& overload : op.overloads) {
      if (overload.derivative || overload.is_composite() || !overload.is_differentiable()) continue;
      const std::string& file = document.where().file;
      fail(overload.where, overload.schema.key(), " has no derivative; add one to ",
           file.empty() ? "autograd/derivatives/" + family.name + ".yaml" : file,
           ", or mark it 'differentiable: false'");
    }
  }
}

}  // namespace tessera::codegen
