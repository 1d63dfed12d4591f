// What a watcher gets from a wrapper. ops/wrapper/watching.h has the other side.

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

#include "tessera/tools/codegen/cpp_text.h"
#include "tessera/tools/codegen/emit.h"
#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

using absl::StrCat;
using absl::Substitute;

std::string form_name(Form form) {
  if (form == Form::kPlain) return "Plain";
  return form == Form::kInPlace ? "InPlace" : "Out";
}

std::string watched_name(const Overload& overload, Form form) {
  return StrCat("kWatched", pascal_case(overload.schema.key()),
                form == Form::kPlain ? "" : form_name(form));
}

std::string result_tensors(const Schema& schema, Form form) {
  if (form != Form::kInPlace && schema.returns == Returns::kBool) return "";
  if (form == Form::kInPlace || schema.returns != Returns::kStruct) return "result";
  std::vector<std::string> members = schema.results;
  for (std::string& member : members) member.insert(0, "result.");
  return comma_list(members);
}

}  // namespace

std::string emit_watched_operator(const Operator& op, const Overload& overload, Form form) {
  std::vector<std::string> names;
  for (const Parameter& parameter : overload.schema.parameters()) {
    names.push_back(parameter.name);
    if (parameter.type.or_ints) names.push_back(parameter.name + ".choice");
  }
  return Substitute(R"(constexpr WatchedOperator $0 = {
    .name = "$1",
    .key = "$2",
    .parameters = "$3",
    .form = WatchedOperator::Form::k$4,
    .is_internal = $5,
};

)",
                    watched_name(overload, form), overload.name(form), overload.schema.key(),
                    absl::StrJoin(names, " "), form_name(form), op.internal);
}

std::string emit_watched_call(const Operator& op, const Overload& overload, Form form) {
  std::vector<std::string> shown = names_of(overload.schema.parameters());
  shown.insert(shown.begin(), "internal::" + watched_name(overload, form));
  std::vector<std::string> passed = names_of(overload.schema.positional);
  if (form == Form::kOut) passed.insert(passed.begin(), "out");
  if (!overload.options_type.empty()) passed.emplace_back("options");
  return Substitute(R"(if (internal::is_watched()) {
  internal::WatchedCall traced($0);
  $1 result = $2::$3($4);
  traced.end({$5});
  return result;
}
)",
                    comma_list(shown), result_type(overload, form), namespace_of(op),
                    overload.name(form), comma_list(passed), result_tensors(overload.schema, form));
}

}  // namespace tessera::codegen
