#include "tessera/jit/onnx/internal/arithmetic.h"

namespace tessera::internal::onnx {
namespace {

Value value_like(const Term& term, const Term& other) {
  return term.value.defined() ? term.value
                              : other.value.graph().scalar(term.number, other.value.dtype());
}

Value binary(std::string_view type, const Term& a, const Term& b) {
  return node(type, {value_like(a, b), value_like(b, a)});
}

Value comparison(std::string_view type, const Term& a, const Term& b) {
  return node(DType::kBool, type, {value_like(a, b), value_like(b, a)});
}

Value either(const Term& a, const Term& b) { return a.value.defined() ? a.value : b.value; }

// Max and Min take integers from opset 12.
bool has_extrema(Value x) { return is_floating_point(x.dtype()) || x.opset() >= 12; }

// Whether `term` is this number, or a 0-dimensional constant that holds it.
bool is_constant(const Term& term, std::int64_t number) {
  if (!term.value.defined()) return term.number == number;
  const ValueInfo& info = term.value.graph().info(term.value.id());
  return info.data.defined() && !info.is_weight && info.data.dim() == 0 &&
         info.data.item() == number;
}

}  // namespace

Value operator+(const Term& a, const Term& b) { return binary("Add", a, b); }
Value operator-(const Term& a, const Term& b) { return binary("Sub", a, b); }

Value operator*(const Term& a, const Term& b) {
  return a.value.defined() && is_constant(b, 1) ? a.value : binary("Mul", a, b);
}

Value operator/(const Term& a, const Term& b) {
  return a.value.defined() && is_constant(b, 1) ? a.value : binary("Div", a, b);
}

Value operator%(const Term& a, const Term& b) { return binary("Mod", a, b); }
Value operator-(Value x) { return node("Neg", {x}); }

Value operator<(const Term& a, const Term& b) { return comparison("Less", a, b); }
Value operator>(const Term& a, const Term& b) { return comparison("Greater", a, b); }
Value equals(const Term& a, const Term& b) { return comparison("Equal", a, b); }

Value at_least(const Term& a, const Term& b) {
  return either(a, b).opset() >= 12 ? comparison("GreaterOrEqual", a, b) : (a > b) | equals(a, b);
}

Value operator&(Value a, Value b) { return node("And", {a, b}); }
Value operator|(Value a, Value b) { return node("Or", {a, b}); }
Value operator^(Value a, Value b) { return node("Xor", {a, b}); }
Value operator~(Value x) { return node("Not", {x}); }

Value larger(const Term& a, const Term& b) {
  return has_extrema(either(a, b)) ? binary("Max", a, b) : where(a > b, a, b);
}

Value smaller(const Term& a, const Term& b) {
  return has_extrema(either(a, b)) ? binary("Min", a, b) : where(a < b, a, b);
}

// ONNX Runtime has no Where for most of the narrow dtypes.
Value where(Value condition, const Term& a, const Term& b) {
  const DType dtype = either(a, b).dtype();
  const DType carrier = dtype == DType::kUInt8 ? dtype : compute_dtype(dtype);
  return cast(node(carrier, "Where",
                   {condition, cast(value_like(a, b), carrier), cast(value_like(b, a), carrier)}),
              dtype);
}

Value absolute(Value x) { return node("Abs", {x}); }
Value exponential(Value x) { return node("Exp", {x}); }
Value logarithm(Value x) { return node("Log", {x}); }
Value square_root(Value x) { return node("Sqrt", {x}); }
Value sigmoid(Value x) { return node("Sigmoid", {x}); }
Value rounded_down(Value x) { return node("Floor", {x}); }
Value is_nan(Value x) { return node(DType::kBool, "IsNaN", {x}); }

// The quotient makes up for what rounding did to the sum.
Value log_one_plus(Value x) {
  const Value sum = x + 1;
  return where(equals(sum, 1) | equals(sum, kInfinity), x, logarithm(sum) * (x / (sum - 1)));
}

Value widened(Value x) { return x.defined() ? cast(x, compute_dtype(x.dtype())) : x; }

}  // namespace tessera::internal::onnx
