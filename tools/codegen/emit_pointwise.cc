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

// The headers of an operator's functors, and of the enums that they take.
std::set<std::string> functor_headers(const Family& family, const Operator& op) {
  std::set<std::string> headers;
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    headers.insert(StrCat("tessera/ops/", family.name, "/", overload.functor_header));
    for (const Parameter& parameter : overload.schema.parameters()) {
      if (parameter.type.kind == Kind::kEnum) headers.insert(enum_header(parameter.type.name));
    }
  }
  return headers;
}

struct ComputeType {
  std::string_view dtype;
  std::string_view in_cuda;
};

// The same as `row_kernel` instantiates for the CPU.
std::vector<ComputeType> compute_types(const std::string& dtypes) {
  if (dtypes == "logical") return {{"bool", "unsigned char"}};
  std::vector<ComputeType> types;
  if (dtypes != "integral") types = {{"float32", "float"}, {"float64", "double"}};
  if (dtypes != "floating" && dtypes != "to_floating") {
    types.insert(types.end(), {{"int32", "int"}, {"int64", "long"}});
  }
  return types;
}

std::string cuda_kind(const Type& type, ComputeType compute) {
  if (type.kind == Kind::kBoolTensor) return "Condition";
  return is_choice(type) ? StrCat("Choice<", type.name, ">")
                         : StrCat("Value<", compute.in_cuda, ">");
}

std::string cuda_kernel(const Overload& overload, ComputeType compute) {
  const Parameters parameters = overload.schema.parameters();
  std::vector<std::string> declarations;
  declarations.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    declarations.push_back(StrCat(cuda_kind(parameter.type, compute), " ", parameter.name));
  }
  return Substitute(R"(__global__ void $0_$1(
    $2* result, long long result_count, $3) {
  compute_row<functor::$4>(result, result_count, $5);
}

)",
                    row_kernel_name(overload), compute.dtype,
                    overload.returns_bool ? "bool" : compute.in_cuda, comma_list(declarations),
                    overload.functor, comma_list(names_of(parameters)));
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
  std::set<std::string> headers = functor_headers(family, op);
  headers.insert({"tessera/core/internal/isa.h", "tessera/ops/pointwise/row_kernel.h"});
  std::string body;
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    std::vector<std::string> kinds;
    for (const Parameter& parameter : overload.schema.parameters()) {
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

std::string emit_cuda_kernels(const Family& family, const Operator& op) {
  std::set<std::string> headers = functor_headers(family, op);
  headers.insert("tessera/cuda/kernels/pointwise.h");
  std::string body;
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    for (const ComputeType type : compute_types(overload.dtypes))
      body += cuda_kernel(overload, type);
  }
  return StrCat(banner(family), include_lines(headers),
                in_namespace("tessera::internal::cuda", body));
}

}  // namespace tessera::codegen
