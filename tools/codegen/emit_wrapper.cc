#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/resolve.h"

namespace tessera::codegen {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::Substitute;

// Writes the definition of one form of one overload.
class Wrapper {
 public:
  Wrapper(const Overload& overload, Form form, const Index& index)
      : overload_(overload),
        schema_(overload.schema),
        form_(form),
        index_(index),
        arguments_(comma_list(names_of(schema_.parameters()))) {}

  // `watching` comes first, so that a watcher sees the call as it was made.
  std::string text(const std::string& watching) const {
    return Substitute(R"($0 $1($2) try {
$3} catch (const Error& error) {
  internal::rethrow_from("$1", error);
}

)",
                      result_type(overload_, form_), overload_.name(form_),
                      comma_list(public_parameters(overload_, form_, /*with_defaults=*/false)),
                      indent(StrCat(unpack_options(), watching, checks(), redirects(), body())));
  }

 private:
  std::string unpack_options() const {
    std::string text;
    for (const Parameter& option : schema_.options) {
      const std::string type = option.type.as_parameter();
      StrAppend(&text, Substitute("[[maybe_unused]] $0$1 $2 = options.$2$3;\n",
                                  type.starts_with("const ") ? "" : "const ", type, option.name,
                                  option.type.kind == Kind::kOperand ? ".tensor()" : ""));
    }
    return text;
  }

  // What an out form writes to.
  std::vector<std::string> outputs() const {
    if (form_ != Form::kOut) return {};
    if (schema_.returns != Returns::kStruct) return {"out"};
    std::vector<std::string> members = schema_.results;
    for (std::string& member : members) member.insert(0, "out.");
    return members;
  }

  // The pointwise driver makes this check itself, and a composite leaves 0-dimensional tensors to
  // the operators that it calls.
  std::string device_check() const {
    std::vector<std::string> conditions;
    std::vector<std::string> arguments;
    bool has_list = false;
    for (const Parameter& parameter : schema_.parameters()) {
      const Type& type = parameter.type;
      if (!type.has_tensors() || std::ranges::count(overload_.any_device, parameter.name) > 0)
        continue;
      has_list |= type.kind == Kind::kTensorList;
      const bool may_be_cpu_scalar = overload_.is_composite() || type.kind == Kind::kOperand;
      conditions.push_back(StrCat("internal::on_gpu(", parameter.name, ")"));
      arguments.push_back(
          Substitute("{\"$0\", $0$1}", parameter.name, may_be_cpu_scalar ? ", true" : ""));
    }
    if (overload_.is_pointwise() || (arguments.size() < 2 && !has_list)) return "";
    return Substitute("if ($0) {\n  internal::check_one_device({$1});\n}\n",
                      absl::StrJoin(conditions, " || "), comma_list(arguments));
  }

  std::string checks() const {
    std::string text;
    for (const std::string& out : outputs()) {
      StrAppend(&text, Substitute("internal::check_defined($0, \"$0\");\n", out));
    }
    for (const Parameter& parameter : schema_.parameters()) {
      const auto add = [&](std::string_view check) {
        StrAppend(&text, Substitute("internal::$0($1, \"$1\");\n", check, parameter.name));
      };
      if (parameter.type.has_tensors() && !parameter.type.optional) add("check_defined");
      if (parameter.type.kind == Kind::kIndexTensor) add("check_index_tensor");
      if (parameter.type.kind == Kind::kBoolTensor) add("check_bool_tensor");
    }
    text += device_check();
    if (!overload_.check_library.empty())
      StrAppend(&text, "internal::", schema_.name, "_check(", arguments_, ");\n");
    return text;
  }

  std::string render(const Expression& expression) const {
    return expression.render([&](const Token& token) {
      return token.role == Token::Role::kCall ? qualify(token.name, schema_, index_) : token.text;
    });
  }

  // A single call, in this wrapper's own form.
  std::string render_in_form(Expression call) const {
    if (form_ == Form::kOut) {
      call.tokens[0].name += "_out";
      call.tokens[1].text = "(out, ";
    } else if (form_ == Form::kInPlace && !schema_.mutates()) {
      call.tokens[0].name += "_";
    }
    return render(call);
  }

  // Another operator's results come in a struct of its own.
  std::string return_value(const std::string& value) const {
    if (schema_.returns != Returns::kStruct || value.starts_with('{'))
      return StrCat("return ", value, ";\n");
    return Substitute("const auto [$0] = $1;\nreturn {$0};\n", comma_list(schema_.results), value);
  }

  std::string return_if(const std::string& condition, const std::string& value) const {
    return Substitute("if ($0) {\n$1}\n", condition, indent(return_value(value)));
  }

  std::string redirects() const {
    std::string text;
    for (const Redirect& redirect : overload_.redirects) {
      text += return_if(render(redirect.condition), render_in_form(redirect.call));
    }
    return text;
  }

  // The arguments that decide whether the call is recorded.
  std::string differentiable_arguments(std::vector<std::string> names = {}) const {
    for (const Parameter& parameter : schema_.parameters()) {
      if (overload_.is_differentiable() && parameter.type.is_differentiable() &&
          std::ranges::count(names, parameter.name) == 0) {
        names.push_back(parameter.name);
      }
    }
    return comma_list(names);
  }

  std::string pointwise_arguments() const {
    std::vector<std::string> list;
    for (const Parameter& parameter : schema_.parameters()) {
      if (parameter.type.is_tensor() || parameter.type.kind == Kind::kScalar) {
        list.push_back(parameter.name);
      } else {
        list.push_back(Substitute(
            parameter.type.kind == Kind::kEnum ? "Scalar(static_cast<int>($0))" : "Scalar($0)",
            parameter.name));
      }
    }
    return Substitute("internal::$0, {$1}", descriptor_name(overload_), comma_list(list));
  }

  // Shows the tracer the call that `statements` make.
  std::string traced(const std::string& statements, const std::string& results) const {
    if (schema_.returns == Returns::kBool) {
      return StrCat("internal::refuse_tracing(\"calls ", schema_.name, "\");\n", statements);
    }
    std::string text;
    if (!overload_.sized_by_values.empty()) {
      text = Substitute(
          "internal::refuse_tracing(\"calls $0, whose result's shape depends on values\");\n",
          schema_.name);
      if (overload_.sized_by_values != "true")
        text = StrCat("if (internal::observer != nullptr && (", overload_.sized_by_values, ")) ",
                      text);
    }
    return Substitute(R"($0internal::TracedCall traced;
if (traced) traced.begin(internal::$1$2$3);
$4if (traced) traced.end({$5});
)",
                      text, traced_name(overload_, form_), arguments_.empty() ? "" : ", ",
                      arguments_, statements, results);
  }

  std::string body() const {
    if (overload_.composite && overload_.composite->is_single_call()) {
      return return_value(render_in_form(*overload_.composite));
    }
    if (form_ == Form::kOut) return out_body();
    if (overload_.composite) return return_value(render(*overload_.composite));
    if (form_ == Form::kInPlace) return in_place_body();
    if (overload_.is_composite()) return StrCat("return ", library_call(overload_, form_), ";\n");
    return plain_body();
  }

  std::string plain_body() const {
    const std::string recorded = StrCat("internal::records(", differentiable_arguments(), ")");
    const std::optional<Derivative>& derivative = overload_.derivative;
    std::string text;
    if (derivative && derivative->composite)
      text += return_if(recorded, render(*derivative->composite));
    std::vector<std::string> results = schema_.results;
    if (schema_.returns == Returns::kStruct) {
      for (std::string& name : results) name.insert(0, "result.");
    }
    const std::string call = overload_.is_pointwise()
                                 ? StrCat("internal::pointwise(", pointwise_arguments(), ")")
                                 : library_call(overload_, form_);
    text += traced(StrCat(overload_.result_type, " result = ", call, ";\n"),
                   results.empty() ? "result" : comma_list(results));
    std::vector<std::string> addresses;
    for (const std::string& result : results) {
      addresses.push_back("&" + result);
      if (!overload_.view_of.empty()) {
        StrAppend(&text, "internal::link_view(", result, ", ", overload_.view_of, ");\n");
      } else if (!overload_.uses.empty()) {
        StrAppend(&text, "internal::unlink_view(", result, ");\n");
      }
    }
    if (derivative && !derivative->composite) {
      StrAppend(&text, Substitute("if ($0) {\n  $1.finish({$2});\n}\n", recorded,
                                  recording_call(overload_, form_), comma_list(addresses)));
    }
    return text + "return result;\n";
  }

  std::string write_to(const std::string& target) const {
    return Substitute("internal::pointwise_into($0, \"$0\", $1);\n", target, pointwise_arguments());
  }

  std::string in_place_body() const {
    const std::string& target = schema_.positional[0].name;
    if (overload_.is_composite())
      return Substitute("$0;\nreturn $1;\n", library_call(overload_, form_), target);
    const std::string record =
        overload_.derivative
            ? recording_call(overload_, form_)
            : StrCat("internal::Recording::overwrite(\"OverwriteBackward0\", ", target, ")");
    const std::string write = overload_.is_pointwise()
                                  ? write_to(target)
                                  : Substitute("internal::check_writable($0, \"$0\");\n$1;\n",
                                               target, library_call(overload_, form_));
    return Substitute(R"(internal::Recording recording;
if (internal::records_write($0)) {
  recording = $1;
}
$2recording.finish_write($3);
return $3;
)",
                      differentiable_arguments({target}), record, traced(write, ""), target);
  }

  std::string out_options() const {
    const bool follows_out = std::ranges::any_of(schema_.options, [](const Parameter& option) {
      return option.name == "dtype" && option.type.optional;
    });
    return follows_out ? "internal::with_defaults_from(out, options)" : "options";
  }

  // All are checked before any is written. Dtypes must match, since a narrowed index is wrong.
  std::string copy_to_outputs(const std::string& call) const {
    std::string checks;
    std::string copies;
    const std::vector<std::string>& names = schema_.results;
    for (auto name = names.begin(); name != names.end(); ++name) {
      StrAppend(
          &checks,
          Substitute(R"(internal::check(out.$0.dtype() == result.$0.dtype(), "out.$0 must be ",
                result.$0.dtype(), ", got ", out.$0.dtype());
internal::check_output(out.$0, "out.$0", result.$0.sizes(), result.$0.options());
)",
                     *name));
      for (auto other = names.begin(); other != name; ++other) {
        StrAppend(
            &checks,
            Substitute(
                R"(internal::check(!internal::may_overlap(out.$0, out.$1), "out.$0 and out.$1 must not overlap");
)",
                *other, *name));
      }
      StrAppend(&copies, Substitute("internal::copy_to_output(out.$0, result.$0);\n", *name));
    }
    return StrCat("const ", overload_.result_type, " result = ", call, ";\n", checks, copies);
  }

  std::string out_body() const {
    std::vector<std::string> forwarded = names_of(schema_.positional);
    if (!schema_.options.empty()) forwarded.push_back(out_options());
    const std::string call =
        Substitute("$0($1)", qualify(schema_.name, schema_, index_), comma_list(forwarded));
    std::string text = Substitute("internal::check_not_recorded(internal::records_write($0));\n",
                                  differentiable_arguments(outputs()));
    if (overload_.is_pointwise()) {
      StrAppend(&text, "if (internal::observer != nullptr) {\n  internal::copy_to_output(out, ",
                call, ");\n} else {\n", indent(write_to("out")), "}\n");
    } else if (schema_.returns == Returns::kStruct) {
      text += copy_to_outputs(call);
    } else {
      StrAppend(&text, "internal::copy_to_output(out, ", call, ");\n");
    }
    for (const std::string& out : outputs())
      StrAppend(&text, "internal::count_write(", out, ");\n");
    return text + "return out;\n";
  }

  const Overload& overload_;
  const Schema& schema_;
  Form form_;
  const Index& index_;
  std::string arguments_;
};

// The headers beyond the usual ones that `code` shows to be needed.
void add_headers_for(std::string_view code, std::set<std::string>& headers) {
  const std::vector<std::pair<std::string_view, std::string>> clues = {
      {"internal::is_number(", "tessera/core/internal/make_tensor.h"},
      {"internal::wrap_number(", "tessera/core/operand.h"},
      {"internal::check_writable(", "tessera/core/internal/overlap.h"},
      {"internal::may_overlap(", "tessera/core/internal/overlap.h"},
      {"const Loan ", "tessera/autograd/internal/postponed.h"},
      {"PointwiseOperator", "tessera/ops/pointwise/pointwise.h"},
      {"with_isa(", "tessera/core/internal/isa.h"},
      {"std::numbers::", "<numbers>"},
      {"std::numeric_limits", "<limits>"},
      {"std::log(", "<cmath>"},
      {"std::sqrt(", "<cmath>"},
  };
  for (const auto& [clue, header] : clues) {
    if (code.find(clue) != std::string_view::npos) headers.insert(header);
  }
}

}  // namespace

std::string emit_wrapper(const Family& family, const Operator& op, const Index& index) {
  std::string descriptors;
  std::string hidden;
  std::string definitions;
  for (const Overload& overload : op.overloads) {
    if (overload.is_pointwise()) descriptors += emit_descriptor(overload);
    if (overload.derivative && !overload.derivative->composite)
      hidden += emit_backward(overload, index);
    for (const Form form : overload.forms) {
      hidden += emit_traced_operator(op, overload, form);
      hidden += emit_watched_operator(op, overload, form);
      definitions += Wrapper(overload, form, index).text(emit_watched_call(op, overload, form));
    }
  }
  const std::string code =
      in_namespace("tessera::internal", descriptors + in_namespace("", hidden)) +
      in_namespace(namespace_of(op), definitions);

  std::set<std::string> headers = {
      index.header_of(op.name),        "tessera/autograd/internal/recording.h",
      "tessera/core/internal/check.h", "tessera/ops/wrapper/arguments.h",
      "tessera/ops/wrapper/tracing.h", "tessera/ops/wrapper/watching.h"};
  for (const std::string& used : called_operators(op, index)) headers.insert(index.header_of(used));
  for (const std::string& library : index.operators.at(op.name).libraries) {
    headers.insert(library_header(family.name, library));
  }
  add_headers_for(code, headers);
  return StrCat(banner(family), include_lines(headers), code);
}

}  // namespace tessera::codegen
