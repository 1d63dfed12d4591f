#include <cmath>
#include <numbers>
#include <utility>

#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/rounding_mode.h"

namespace tessera::internal::onnx {
namespace {

using Pair = std::pair<Value, Value>;

Pair operands_as(const Call& c, DType dtype) {
  return {c.operand("input", dtype), c.operand("other", dtype)};
}

Pair operands(const Call& c) { return operands_as(c, c.promoted({"input", "other"})); }

DType real_dtype(DType dtype) { return is_floating_point(dtype) ? dtype : DType::kFloat32; }

Pair real_operands(const Call& c) {
  return operands_as(c, real_dtype(c.promoted({"input", "other"})));
}

// A comparison rounds both sides to their common dtype, numbers too.
Pair compared(const Call& c) {
  const DType dtype = c.promoted({"input", "other"});
  const auto side = [&](const char* name) {
    return cast(cast(c.tensor(name), dtype), compute_dtype(dtype));
  };
  return {side("input"), side("other")};
}

Pair truths(const Call& c) {
  return {cast(c.tensor("input"), DType::kBool), cast(c.tensor("other"), DType::kBool)};
}

// Where a remainder with the sign of the dividend is not the one with the sign of `divisor`.
Value needs_wrapping(Value rest, Value divisor) {
  return ~equals(rest, 0) & ((rest < 0) ^ (divisor < 0));
}

// ONNX Runtime takes integers through float64 for `fmod`.
Value truncated_rest(Value a, Value b) {
  return is_floating_point(a.dtype()) ? node("Mod", {a, b}, {{"fmod", 1}}) : a - a / b * b;
}

Value map_remainder(const Call& c) {
  const auto [a, b] = operands(c);
  // The processor traps on the lowest integer modulo -1.
  if (!is_floating_point(a.dtype())) return a % where(equals(b, -1), 1, b);
  const Value rest = truncated_rest(a, b);
  return where(needs_wrapping(rest, b), rest + b, rest);
}

// The floor of the exact quotient, which the rounded one may have passed.
Value map_floor_divide(const Call& c) {
  const auto [a, b] = operands(c);
  const Value rest = truncated_rest(a, b);
  const Value excess = cast(needs_wrapping(rest, b), a.dtype());
  if (!is_floating_point(a.dtype())) return a / b - excess;
  return where(equals(b, 0), a / b, node("Round", {(a - rest) / b}) - excess);
}

Value map_div(const Call& c) {
  if (!c.has("rounding_mode")) {
    const auto [a, b] = real_operands(c);
    return a / b;
  }
  if (c.choice<RoundingMode>("rounding_mode") == RoundingMode::kFloor) return map_floor_divide(c);
  const auto [a, b] = operands(c);
  const Value quotient = a / b;
  if (!is_floating_point(a.dtype())) return quotient;
  return where(quotient < 0, node("Ceil", {quotient}), rounded_down(quotient));
}

Value map_pow(const Call& c) {
  const DType dtype = c.promoted({"input", "exponent"});
  if (!is_floating_point(dtype)) c.require_opset(12, "of integers");
  return node("Pow", {c.operand("input", dtype), c.operand("exponent", dtype)});
}

// 1 / x tells the two zeros apart.
Value map_atan2(const Call& c) {
  const auto [y, x] = real_operands(c);
  const auto is_negative = [](Value v) { return (v < 0) | (1 / v < 0); };
  const Value rise = absolute(y);
  const Value run = absolute(x);
  const Value slope = where(equals(rise, run), cast(rise > 0, y.dtype()), rise / run);
  const Value acute = node("Atan", {slope});
  const Value angle = where(is_negative(x), std::numbers::pi - acute, acute);
  return where(is_negative(y), -angle, angle);
}

Value map_xlogy(const Call& c) {
  const auto [x, y] = real_operands(c);
  return where(equals(x, 0) & ~is_nan(y), 0, x * logarithm(y));
}

// From the nearer end, so that the ends are exact.
Value map_lerp(const Call& c) {
  const DType dtype = c.promoted({"input", "end", "weight"});
  const Value start = c.operand("input", dtype);
  const Value end = c.operand("end", dtype);
  const Value weight = c.operand("weight", dtype);
  return where(weight < 0.5, start + weight * (end - start), end - (1 - weight) * (end - start));
}

// With a `value` of 0, only the shapes of the two tensors count.
Value add_scaled_term(const Call& c, bool divides) {
  const DType dtype = c.promoted({"input", "tensor1", "tensor2"});
  if (c.is("value", 0)) {
    return expanded_like(expanded_like(c.tensor("input"), c.tensor("tensor1")),
                         c.tensor("tensor2"));
  }
  const Value a = c.operand("tensor1", dtype) * c.scalar("value", compute_dtype(dtype));
  const Value b = c.operand("tensor2", dtype);
  return c.operand("input", dtype) + (divides ? a / b : a * b);
}

Value map_isclose(const Call& c) {
  const DType dtype = c.promoted({"input", "other"});
  const auto [a, b] = operands_as(c, is_floating_point(dtype) ? dtype : DType::kFloat64);
  const Value gap = absolute(a - b);
  const Value allowed = c.scalar("atol", a.dtype()) + absolute(b) * c.scalar("rtol", a.dtype());
  const Value is_close = equals(a, b) | ((gap < kInfinity) & at_least(allowed, gap));
  return c.flag("equal_nan") ? is_close | (is_nan(a) & is_nan(b)) : is_close;
}

Value bitwise(const Call& c, std::string_view of_bools, std::string_view of_integers) {
  if (c.promoted({"input", "other"}) == DType::kBool) {
    return node(of_bools, {c.tensor("input"), c.tensor("other")});
  }
  c.require_opset(18, "of integers");
  const auto [a, b] = operands(c);
  return node(of_integers, {a, b});
}

Value map_where(const Call& c) {
  const auto [a, b] = operands(c);
  return where(c.tensor("condition"), a, b);
}

Value map_masked_fill(const Call& c) {
  const Value x = c.tensor("input");
  return where(c.tensor("mask"), cast(c.tensor("value"), x.dtype()), x);
}

// Runtimes fuse a Clip into the node before it. Its bounds are scalars, and one that is left out is
// the largest finite number.
Value map_clamp(const Call& c) {
  const DType dtype = c.promoted({"input", "min", "max"});
  Value x = c.operand("input", dtype);
  const Value low = c.operand("min", dtype);
  const Value high = c.operand("max", dtype);
  const auto is_plain = [&](Value bound) {
    const Tensor data = bound.defined() ? c.graph().info(bound.id()).data : Tensor();
    return data.defined() && data.dim() == 0 && !std::isnan(data.item<double>());
  };
  if (x.dtype() == DType::kFloat32 && is_plain(low) && is_plain(high)) {
    return node("Clip", {x, low, high});
  }
  if (low.defined()) x = larger(x, low);
  return high.defined() ? smaller(x, high) : x;
}

// Applies `kFunction` to the pair that `kTake` gives.
template <Pair (*kTake)(const Call&), auto kFunction>
Value of_pair(const Call& c) {
  const auto [a, b] = kTake(c);
  return kFunction(a, b);
}

Value scaled_other(const Call& c) {
  const Value other = operands(c).second;
  return other * c.scalar("alpha", other.dtype());
}

constexpr Mapping kMappings[] = {
    {"add", [](const Call& c) { return operands(c).first + scaled_other(c); }},
    {"sub", [](const Call& c) { return operands(c).first - scaled_other(c); }},
    {"mul", [](const Call& c) { return operands(c).first * operands(c).second; }},
    {"div", map_div},
    {"floor_divide", map_floor_divide},
    {"remainder", map_remainder},
    {"fmod", of_pair<operands, truncated_rest>},
    {"pow", map_pow},
    {"atan2", map_atan2},
    {"xlogy", map_xlogy},
    {"lerp", map_lerp},
    {"addcmul", [](const Call& c) { return add_scaled_term(c, /*divides=*/false); }},
    {"addcdiv", [](const Call& c) { return add_scaled_term(c, /*divides=*/true); }},
    {"maximum", of_pair<operands, larger>},
    {"minimum", of_pair<operands, smaller>},
    {"eq", of_pair<compared, equals>},
    {"ne", [](const Call& c) { return ~of_pair<compared, equals>(c); }},
    {"lt", [](const Call& c) { return compared(c).first < compared(c).second; }},
    {"gt", [](const Call& c) { return compared(c).first > compared(c).second; }},
    {"le", [](const Call& c) { return at_least(compared(c).second, compared(c).first); }},
    {"ge", of_pair<compared, at_least>},
    {"isclose", map_isclose},
    {"logical_and", [](const Call& c) { return truths(c).first & truths(c).second; }},
    {"logical_or", [](const Call& c) { return truths(c).first | truths(c).second; }},
    {"logical_xor", [](const Call& c) { return truths(c).first ^ truths(c).second; }},
    {"bitwise_and", [](const Call& c) { return bitwise(c, "And", "BitwiseAnd"); }},
    {"bitwise_or", [](const Call& c) { return bitwise(c, "Or", "BitwiseOr"); }},
    {"bitwise_xor", [](const Call& c) { return bitwise(c, "Xor", "BitwiseXor"); }},
    {"where", map_where},
    {"masked_fill", map_masked_fill},
    {"clamp", map_clamp},
};

}  // namespace

Mappings binary_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
