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

bool is_choice(const Type& type) { return type.kind == Kind::kEnum || type.kind == Kind::kBool; }

std::string driver_kind(const Type& type) {
  if (type.kind == Kind::kBoolTensor) return "kCondition";
  if (type.is_tensor()) return "kTensor";
  return is_choice(type) ? "kChoice" : "kNumber";
}

std::string kernel_kind(const Type& type) {
  if (type.kind == Kind::kBoolTensor) return "math::Condition";
  return is_choice(type) ? StrCat("math::Choice<", type.name, ">") : "math::Value";
}

std::string domain_of(const Overload& overload) {
  return "Domain::k" + pascal_case(overload.dtypes);
}

}  // namespace

std::string emit_descriptor(const Overload& overload) {
  std::string parameters;
  const Parameters all = overload.schema.parameters();
  for (const Parameter& parameter : all) {
    StrAppend(&parameters, Substitute("    {\"$0\", PointwiseParameter::Kind::$1},\n",
                                      parameter.name, driver_kind(parameter.type)));
  }
  return Substitute(R"(template <typename Isa>
RowKernel $0(Isa, DType compute);

constexpr PointwiseParameter $1Parameters[] = {
$2};

constexpr PointwiseOperator $1 = {
    .domain = $3,
    .returns_bool = $4,
    .parameters = {$1Parameters, $5},
    .kernel = [](DType compute) { return with_isa([=](auto isa) { return $0(isa, compute); }); },
};

)",
                    row_kernel_name(overload), descriptor_name(overload), parameters,
                    domain_of(overload), overload.returns_bool, all.size());
}

std::string emit_row_kernels(const Family& family, const Operator& op) {
  std::set<std::string> headers = {"tessera/core/internal/isa.h",
                                   "tessera/ops/pointwise/row_kernel.h"};
  std::string body;
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    headers.insert(StrCat("tessera/ops/", family.name, "/", overload.functor_header));
    std::vector<std::string> kinds;
    for (const Parameter& parameter : overload.schema.parameters()) {
      if (parameter.type.kind == Kind::kEnum) headers.insert(enum_header(parameter.type.name));
      kinds.push_back(kernel_kind(parameter.type));
    }
    StrAppend(&body, Substitute(R"(template <typename Isa>
RowKernel $0(Isa, DType compute) {
  return math::row_kernel<functor::$1, $2, $3>(compute);
}

template RowKernel $0(ThisIsa, DType);

)",
                                row_kernel_name(overload), overload.functor, domain_of(overload),
                                comma_list(kinds)));
  }
  return StrCat(banner(family), include_lines(headers), in_namespace("tessera::internal", body));
}

}  // namespace tessera::codegen
