#include <cmath>
#include <limits>
#include <numbers>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// The input of a function that gives floats for integers.
Value real_input(const Call& c) {
  const Value x = c.tensor("input");
  return is_floating_point(x.dtype()) ? widened(x) : cast(x, DType::kFloat32);
}

Value real_function(const Call& c, std::string_view type) { return node(type, {real_input(c)}); }

Value rounding(const Call& c, std::string_view type) {
  const Value x = c.tensor("input");
  return is_floating_point(x.dtype()) ? node(type, {widened(x)}) : x;
}

Value map_trunc(const Call& c) {
  const Value x = c.wide("input");
  return is_floating_point(x.dtype()) ? where(x < 0, node("Ceil", {x}), rounded_down(x)) : x;
}

Value map_round(const Call& c) {
  const std::int64_t decimals = c.integer("decimals");
  if (decimals == 0) return rounding(c, "Round");
  const Value x = c.wide("input");
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (std::isinf(x.dtype() == DType::kFloat32 ? static_cast<float>(unit) : unit)) {
    c.refuse("with so many decimals", "their unit is out of the range of the dtype");
  }
  if (decimals < 0) return node("Round", {x / unit}) * unit;
  const Value scaled = x * unit;
  return where(absolute(scaled) < kInfinity, node("Round", {scaled}) / unit, x);
}

// Sign gives NaN for NaN.
Value map_sign(const Call& c) {
  const Value x = c.wide("input");
  return is_floating_point(x.dtype()) ? where(is_nan(x), 0, node("Sign", {x})) : node("Sign", {x});
}

// Near zero, where exp(x) - 1 cancels, it is 2 t / (1 - t) with t = tanh(x / 2).
Value map_expm1(const Call& c) {
  const Value x = real_input(c);
  const Value t = node("Tanh", {x * 0.5});
  return where(absolute(x) < 0.5, t * 2 / (1 - t), exponential(x) - 1);
}

double largest_of(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                  : std::numeric_limits<double>::max();
}

Value map_nan_to_num(const Call& c) {
  const Value x = c.wide("input");
  if (!is_floating_point(x.dtype())) return x;
  const double largest = largest_of(c.promoted({"input"}));
  const auto given = [&](const char* name, double usual) {
    return c.has(name) ? Term(c.scalar(name, x.dtype())) : usual;
  };
  const Value finite = where(equals(x, kInfinity), given("posinf", largest),
                             where(equals(x, -kInfinity), given("neginf", -largest), x));
  return where(is_nan(x), given("nan", 0), finite);
}

Value map_bitwise_not(const Call& c) {
  const Value x = c.tensor("input");
  return x.dtype() == DType::kBool ? ~x : -1 - widened(x);
}

constexpr Mapping kMappings[] = {
    {"abs", [](const Call& c) { return absolute(c.wide("input")); }},
    {"neg", [](const Call& c) { return -c.wide("input"); }},
    {"sign", map_sign},
    {"floor", [](const Call& c) { return rounding(c, "Floor"); }},
    {"ceil", [](const Call& c) { return rounding(c, "Ceil"); }},
    {"trunc", map_trunc},
    {"round", map_round},
    {"square", [](const Call& c) { return c.wide("input") * c.wide("input"); }},
    {"reciprocal", [](const Call& c) { return real_function(c, "Reciprocal"); }},
    {"sqrt", [](const Call& c) { return real_function(c, "Sqrt"); }},
    {"rsqrt", [](const Call& c) { return node("Reciprocal", {real_function(c, "Sqrt")}); }},
    {"exp", [](const Call& c) { return real_function(c, "Exp"); }},
    {"expm1", map_expm1},
    {"log", [](const Call& c) { return real_function(c, "Log"); }},
    {"log1p", [](const Call& c) { return log_one_plus(real_input(c)); }},
    {"log2", [](const Call& c) { return real_function(c, "Log") / std::numbers::ln2; }},
    {"sin", [](const Call& c) { return real_function(c, "Sin"); }},
    {"cos", [](const Call& c) { return real_function(c, "Cos"); }},
    {"tan", [](const Call& c) { return real_function(c, "Tan"); }},
    {"asin", [](const Call& c) { return real_function(c, "Asin"); }},
    {"acos", [](const Call& c) { return real_function(c, "Acos"); }},
    {"atan", [](const Call& c) { return real_function(c, "Atan"); }},
    {"sinh", [](const Call& c) { return real_function(c, "Sinh"); }},
    {"cosh", [](const Call& c) { return real_function(c, "Cosh"); }},
    {"tanh", [](const Call& c) { return real_function(c, "Tanh"); }},
    {"sigmoid", [](const Call& c) { return real_function(c, "Sigmoid"); }},
    {"erf", [](const Call& c) { return real_function(c, "Erf"); }},
    {"erfc", [](const Call& c) { return 1 - real_function(c, "Erf"); }},
    {"isnan", [](const Call& c) { return is_nan(real_input(c)); }},
    {"isinf", [](const Call& c) { return equals(absolute(real_input(c)), kInfinity); }},
    {"isfinite", [](const Call& c) { return absolute(real_input(c)) < kInfinity; }},
    {"nan_to_num", map_nan_to_num},
    {"logical_not", [](const Call& c) { return ~cast(c.tensor("input"), DType::kBool); }},
    {"bitwise_not", map_bitwise_not},
};

}  // namespace

Mappings unary_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
