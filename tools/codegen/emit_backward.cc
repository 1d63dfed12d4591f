#include <algorithm>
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
using Names = std::set<std::string>;

std::string recorder_name(const Overload& overload) {
  return "record_" + absl::StrReplaceAll(overload.schema.key(), {{".", "_"}});
}

Names names_in(const Formula& formula, Token::Role role) {
  Names names;
  if (formula.value) names.merge(formula.value->names(role));
  if (formula.accumulate) names.merge(formula.accumulate->names(role));
  return names;
}

// What the formulas of one overload read, and where each thing is kept between the two passes.
class Backward {
 public:
  explicit Backward(const Overload& overload)
      : overload_(overload), schema_(overload.schema), derivative_(overload.derivative.value()) {
    Names read;
    for (const Formula& formula : derivative_.formulas) {
      read.merge(names_in(formula, Token::Role::kVariable));
      read.merge(names_in(formula, Token::Role::kMetadata));
    }
    for (const std::string& result : schema_.results) {
      if (read.contains(result)) slots_.push_back(result);
    }
    for (const Parameter& parameter : schema_.parameters()) {
      if (parameter.type.is_differentiable()) inputs_.push_back(parameter.name);
      if (parameter.type.is_differentiable() || read.contains(parameter.name))
        parameters_.push_back(parameter);
      if (!read.contains(parameter.name)) continue;
      if (!parameter.type.has_tensors()) members_.push_back(parameter);
      if (is_subscripts(parameter.name)) slots_.push_back(parameter.name);
      if (parameter.type.has_tensors() && !readers(parameter.name).empty())
        slots_.push_back(parameter.name);
      if (std::ranges::any_of(derivative_.formulas, [&](const Formula& f) {
            return reads_geometry(f, parameter.name);
          })) {
        members_.push_back(parameter);
      }
    }
    // A list takes every slot from its own on.
    const auto lists = std::ranges::stable_partition(
        slots_, [&](const std::string& name) { return !is_list(name) && !is_subscripts(name); });
    if (lists.size() > 1) fail(overload.where, "the formulas may read only one list of tensors");
  }

  const Parameters& parameters() const { return parameters_; }

  std::string text(const Index& index) const {
    const std::string type = pascal_case(schema_.key()) + "Formula";
    std::string blocks;
    for (const Formula& formula : derivative_.formulas) blocks += block(formula, index);
    std::string members;
    std::vector<std::string> values;
    for (const Parameter& member : members_) {
      if (is_subscripts(member.name)) {
        StrAppend(&members, "std::vector<Subscript> ", member.name, "_without_arrays;\n");
        values.push_back(StrCat("without_arrays(", member.name, ")"));
        continue;
      }
      const bool is_geometry = member.type.is_tensor();
      StrAppend(&members, is_geometry
                              ? Substitute("Geometry $0_geometry;\n", member.name)
                              : Substitute("$0 $1;\n", member.type.as_member(), member.name));
      values.push_back(is_geometry ? StrCat("Geometry(", member.name, ")") : member.name);
    }
    return Substitute(R"(struct $0 {
  void operator()([[maybe_unused]] const BackwardStep& pass) const {
$1  }
$2};

Recording $3($4, Writes writes) {
  Recording recording("$5", {$6}, $0{$7}, writes);
$8  return recording;
}

)",
                      type, indent(indent(blocks)), members.empty() ? "" : "\n" + indent(members),
                      recorder_name(overload_), comma_list(declarations_of(parameters_)),
                      derivative_.node, comma_list(inputs_), comma_list(values), indent(saves()));
  }

 private:
  static std::size_t position(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::find(names, name) - names.begin();
  }

  bool is_list(const std::string& name) const {
    const Parameter* const parameter = schema_.find(name);
    return parameter != nullptr && parameter->type.kind == Kind::kTensorList;
  }

  bool is_subscripts(const std::string& name) const {
    const Parameter* const parameter = schema_.find(name);
    return parameter != nullptr && parameter->type.kind == Kind::kSubscriptList;
  }

  bool reads_geometry(const Formula& formula, const std::string& name) const {
    const Parameter* const parameter = schema_.find(name);
    return parameter != nullptr && parameter->type.is_tensor() &&
           names_in(formula, Token::Role::kMetadata).contains(name) &&
           !names_in(formula, Token::Role::kVariable).contains(name);
  }

  static bool reads(const Formula& formula, const std::string& name) {
    return names_in(formula, Token::Role::kVariable).contains(name) ||
           names_in(formula, Token::Role::kMetadata).contains(name);
  }

  // The inputs whose formulas read the elements of `name`.
  std::vector<std::string> readers(const std::string& name) const {
    std::vector<std::string> inputs;
    for (const Formula& formula : derivative_.formulas) {
      if (!reads(formula, name) || reads_geometry(formula, name)) continue;
      inputs.insert(inputs.end(), formula.arguments.begin(), formula.arguments.end());
    }
    return inputs;
  }

  std::string saves() const {
    std::string text;
    for (const std::string& name : slots_) {
      std::string bits(inputs_.size(), '0');
      for (const std::string& input : readers(name))
        bits[bits.size() - 1 - position(inputs_, input)] = '1';
      const bool for_list = bits[0] == '1' && is_list(inputs_.back());
      const std::string needed_for = for_list ? "~std::uint64_t{0}" : "0b" + bits;
      if (schema_.find(name) != nullptr) {
        const std::string tensors = is_subscripts(name) ? StrCat("arrays_of(", name, ")") : name;
        StrAppend(&text,
                  Substitute("recording.save($0, /*needed_for=*/$1);\n", tensors, needed_for));
      } else {
        StrAppend(&text, Substitute("recording.save_result($0, /*needed_for=*/$1);\n",
                                    position(schema_.results, name), needed_for));
      }
    }
    return text;
  }

  std::string needs(const std::string& input) const {
    return Substitute(is_list(input) ? "pass.needs_from($0)" : "pass.needs($0)",
                      position(inputs_, input));
  }

  std::string give(const std::string& input, const std::string& value) const {
    return Substitute("pass.$0($1, $2);\n", is_list(input) ? "give_from" : "give",
                      position(inputs_, input), value);
  }

  std::string variables(const Formula& formula) const {
    std::string text;
    for (std::size_t i = 0; i < schema_.results.size(); ++i) {
      const std::string name =
          schema_.returns == Returns::kStruct ? "grad_" + schema_.results[i] : "grad";
      if (reads(formula, name))
        StrAppend(&text, Substitute("const Tensor& $0 = pass.grad($1);\n", name, i));
    }
    for (const Parameter& member : members_) {
      if (reads_geometry(formula, member.name)) {
        StrAppend(&text, Substitute("const Geometry& $0 = $0_geometry;\n", member.name));
      }
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      const std::string& name = slots_[slot];
      if (!reads(formula, name) || reads_geometry(formula, name)) continue;
      std::string_view line = "const Tensor $0 = pass.saved($1);\n";
      if (is_list(name)) line = "const auto $0 = pass.saved_from($1);\n";
      if (is_subscripts(name))
        line = "const auto $0 = with_arrays($0_without_arrays, pass.saved_from($1));\n";
      StrAppend(&text, Substitute(line, name, slot));
    }
    return text;
  }

  std::string render(const Expression& expression, const Index& index) const {
    return expression.render([&](const Token& token) {
      if (token.role == Token::Role::kNeeds) return needs(token.name);
      return token.role == Token::Role::kCall ? qualify(token.name, schema_, index) : token.text;
    });
  }

  std::string give_values(const std::vector<std::string>& inputs, const std::string& value) const {
    if (inputs.size() == 1) return give(inputs[0], value);
    std::vector<std::string> parts;
    std::string gives;
    for (const std::string& input : inputs) {
      parts.push_back("for_" + input);
      gives += give(input, StrCat("std::move(for_", input, ")"));
    }
    return Substitute("auto [$0] = $1;\n$2", comma_list(parts), value, gives);
  }

  std::string block(const Formula& formula, const Index& index) const {
    std::string statements =
        formula.value ? give_values(formula.arguments, render(*formula.value, index)) : "";
    if (formula.accumulate) {
      const std::size_t input = position(inputs_, formula.arguments[0]);
      const std::string accumulate = Substitute(
          "Tensor buffer = pass.take_buffer($0);\nconst Loan loan(pass.sinks()[$0], buffer);\n"
          "$1;\npass.give($0, std::move(buffer));\n",
          input, render(*formula.accumulate, index));
      statements = formula.value ? Substitute("if (pass.has_buffer($0)) {\n$1} else {\n$2}\n",
                                              input, indent(accumulate), indent(statements))
                                 : accumulate;
    }
    if (statements.empty()) return "";
    std::vector<std::string> conditions;
    conditions.reserve(formula.arguments.size());
    for (const std::string& input : formula.arguments) conditions.push_back(needs(input));
    return Substitute("if ($0) {\n$1}\n", absl::StrJoin(conditions, " || "),
                      indent(variables(formula) + statements));
  }

  const Overload& overload_;
  const Schema& schema_;
  const Derivative& derivative_;
  std::vector<std::string> inputs_;  // the differentiable arguments
  std::vector<std::string> slots_;   // the saved tensors
  Parameters members_;               // of the formula object; a tensor stands for its geometry
  Parameters parameters_;            // all that the recorder takes
};

}  // namespace

std::string emit_backward(const Overload& overload, const Index& index) {
  return Backward(overload).text(index);
}

std::string recording_call(const Overload& overload, Form form) {
  return Substitute("internal::$0($1, internal::Writes::$2)", recorder_name(overload),
                    comma_list(names_of(Backward(overload).parameters())),
                    form == Form::kInPlace ? "kFirstInput" : "kNothing");
}

}  // namespace tessera::codegen
