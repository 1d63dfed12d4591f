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
  if (type.kind == Kind::kBoolTensor) return "argument::Condition";
  return is_choice(type) ? StrCat("argument::Choice<", type.name, ">") : "argument::Value";
}

// On the CPU a number has a kind of its own, and stays in a register.
std::string row_kind(const Type& type) {
  return driver_kind(type) == "kNumber" ? "argument::Number" : kernel_kind(type);
}

std::string domain_of(const Overload& overload) {
  return "Domain::k" + pascal_case(overload.dtypes);
}

std::string functor_header(const Family& family, const Overload& overload) {
  return StrCat("tessera/ops/", family.name, "/", overload.functor_header);
}

// The headers of an operator's functors, and of the enums that they take.
std::set<std::string> functor_headers(const Family& family, const Operator& op) {
  std::set<std::string> headers;
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    headers.insert(functor_header(family, overload));
    for (const Parameter& parameter : overload.schema.parameters()) {
      if (parameter.type.kind == Kind::kEnum) headers.insert(enum_header(parameter.type.name));
    }
  }
  return headers;
}

// The template arguments that make kernels of an overload's functor.
std::string kernel_arguments(const Overload& overload, std::string (*kind_of)(const Type&)) {
  std::vector<std::string> arguments = {"functor::" + overload.functor, domain_of(overload)};
  for (const Parameter& parameter : overload.schema.parameters()) {
    arguments.push_back(kind_of(parameter.type));
  }
  return comma_list(arguments);
}

// The members of a cuda::FunctorSource.
std::string functor_source(const Family& family, const Overload& overload) {
  const auto quoted = [](const std::string& text) { return StrCat("\"", text, "\""); };
  std::vector<std::string> choices;
  std::vector<std::string> includes = {quoted(functor_header(family, overload))};
  for (const Parameter& parameter : overload.schema.parameters()) {
    const Type& type = parameter.type;
    choices.push_back(is_choice(type) ? quoted(type.name) : "nullptr");
    if (type.kind == Kind::kEnum) includes.push_back(quoted(enum_header(type.name)));
  }
  return Substitute(R"(      .type = "functor::$0",
      .choices = {$1},
      .includes = {$2},
      .files = $3_functor_files,
)",
                    overload.functor, comma_list(choices), comma_list(includes), family.name);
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
TESSERA_CUDA_ENTRY cuda::PointwiseKernel $0_cuda(DType stored);

constexpr PointwiseParameter $1Parameters[] = {
$2};

constexpr PointwiseOperator $1 = {
    .domain = $3,
    .returns_bool = $4,
    .parameters = {$1Parameters, $5},
    .kernel = [](DType compute) { return with_isa([=](auto isa) { return $0(isa, compute); }); },
    .cuda_kernel = $0_cuda,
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
    StrAppend(&body, Substitute(R"(template <typename Isa>
RowKernel $0(Isa, DType compute) {
  return math::row_kernel<$1>(compute);
}

template RowKernel $0(ThisIsa, DType);

)",
                                row_kernel_name(overload), kernel_arguments(overload, row_kind)));
  }
  return StrCat(banner(family), include_lines(headers), in_namespace("tessera::internal", body));
}

std::string emit_cuda_kernels(const Family& family, const Operator& op) {
  std::set<std::string> headers = functor_headers(family, op);
  headers.insert("tessera/cuda/kernels/pointwise.h");
  std::string body = StrCat("extern const cuda::SourceFile ", family.name, "_functor_files[];\n\n");
  for (const Overload& overload : op.overloads) {
    if (!overload.is_pointwise()) continue;
    StrAppend(&body, Substitute(R"(cuda::PointwiseKernel $0_cuda(DType stored) {
  static constexpr cuda::FunctorSource kSource = {
$2  };
  return cuda::pointwise_kernel<$1>(stored, kSource);
}

)",
                                row_kernel_name(overload), kernel_arguments(overload, kernel_kind),
                                functor_source(family, overload)));
  }
  return StrCat(banner(family), include_lines(headers), in_namespace("tessera::internal", body));
}

}  // namespace tessera::codegen
