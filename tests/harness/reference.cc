#include "tessera/tests/harness/reference.h"

#include "tessera/ops/by_name/table.h"

namespace tessera::harness {
namespace {

namespace by_name = internal::by_name;

DType result_dtype(const std::vector<Array>& promoted, ResultType type) {
  if (type == ResultType::kBool) return DType::kBool;
  return promoted.front().dtype();
}

}  // namespace

bool Call::has(std::string_view name) const {
  for (const by_name::Parameter& parameter : bound_->entry->parameters) {
    if (parameter.name == name) return !(*bound_)[name].is_none();
  }
  return false;
}

bool Call::is_list(std::string_view name) const {
  return (*bound_)[name].get_if<Ints>() != nullptr;
}

Array Call::array(std::string_view name) const {
  const by_name::Value& value = (*bound_)[name];
  if (const auto* const number = value.get_if<Scalar>()) return Array(*number);
  return Array(value.get<Tensor>());
}

std::vector<Array> Call::arrays(std::string_view name) const {
  const auto& tensors = (*bound_)[name].get<by_name::Tensors>();
  return {tensors.begin(), tensors.end()};
}

SubscriptList Call::subscripts(std::string_view name) const {
  return (*bound_)[name].get<by_name::Subscripts>();
}

Scalar Call::scalar(std::string_view name) const { return (*bound_)[name].get<Scalar>(); }
std::int64_t Call::integer(std::string_view name) const { return scalar(name).to<std::int64_t>(); }
double Call::real(std::string_view name) const { return scalar(name).to<double>(); }
bool Call::flag(std::string_view name) const { return scalar(name).to<bool>(); }

Ints Call::ints(std::string_view name) const {
  return has(name) ? (*bound_)[name].get<Ints>() : Ints();
}

Floats Call::floats(std::string_view name) const {
  return has(name) ? (*bound_)[name].get<Floats>() : Floats();
}

std::string Call::text(std::string_view name) const { return (*bound_)[name].get<std::string>(); }

DType Call::dtype(std::string_view name, DType if_none) const {
  return has(name) ? parse_dtype(text(name)) : if_none;
}

std::vector<Array> Call::operands() const {
  std::vector<Array> operands;
  for (const by_name::Parameter& parameter : bound_->entry->parameters) {
    const bool is_operand = parameter.type == by_name::Type::kTensor ||
                            parameter.type == by_name::Type::kTensorOrScalar;
    if (is_operand && has(parameter.name)) operands.push_back(array(parameter.name));
  }
  return operands;
}

Results::Results(Array array) { arrays.push_back(std::move(array)); }
Results::Results(std::vector<Array> several) : arrays(std::move(several)) {}

std::vector<Array> promoted_operands(const Call& call, ResultType type) {
  std::vector<Array> operands = call.operands();
  DType common = promoted_dtype(operands);
  if (type == ResultType::kToFloating) common = to_floating(common);
  const bool computes_wider = type != ResultType::kBool && internal::is_16bit_float(common);
  for (Array& operand : operands) {
    const DType precision = operand.is_number() && computes_wider ? DType::kFloat32 : common;
    operand = map(operand, common, [&](Real value) { return round_to(precision, value); });
  }
  return operands;
}

Reference elementwise(std::function<Real(Real)> f, ResultType type) {
  return [f = std::move(f), type](const Call& call) {
    const std::vector<Array> operands = promoted_operands(call, type);
    return map(operands.at(0), result_dtype(operands, type), f);
  };
}

Reference elementwise(std::function<Real(Real, Real)> f, ResultType type) {
  return [f = std::move(f), type](const Call& call) {
    const std::vector<Array> operands = promoted_operands(call, type);
    return map(operands.at(0), operands.at(1), result_dtype(operands, type), f);
  };
}

}  // namespace tessera::harness
