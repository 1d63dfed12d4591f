#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

constexpr Record::Range kPositive = {.low = 1, .high = 4};
constexpr std::array kSpecialValues = {kNaN, -kInf, -3.0, -1.0, -0.5, -0.0, 0.0, 1.0, 2.0, kInf};

// The special values along the first of `rank` dimensions. Operands of different ranks broadcast
// to every combination.
Input special_values(std::size_t rank) {
  Ints sizes(rank, 1);
  sizes[0] = kSpecialValues.size();
  return computed(sizes, [](IntList at) { return kSpecialValues.at(at[0]); });
}

// What every operator of two operands gets, beyond the usual shapes.
void add_mixed_samples(Record op) {
  op.sample({special_values(2), special_values(1)}).dtypes(kFloating);
  op.sample({uniform({2, 3}, 1, 4), uniform({3}, 1, 4).as(DType::kInt16)}).dtypes(kNumeric);
  op.sample({uniform({2, 3}, 1, 4), uniform({}, 1, 4).as(DType::kInt64)}).dtypes(kNumeric);
  op.error({uniform({2, 3}), uniform({4})}, "[4]");
}

void add_number_samples(Record op) {
  op.sample({uniform({2, 3}, 1, 4), 3}).dtypes(kNumeric);
  op.sample({uniform({2, 3}, 1, 4), 1.7}).dtypes(kNumeric);
  op.sample({3, uniform({2, 3}, 1, 4)}).dtypes(kNumeric);
  op.sample({1.7, uniform({2, 3}, 1, 4)}).dtypes(kNumeric);
  op.sample({3, 1.5});
}

// Arithmetic.

// input + sign * alpha * other
Reference scaled_sum(Real sign) {
  return [sign](const Call& call) {
    const std::vector<Array> x = promoted_operands(call);
    const Real alpha = call.array("alpha")[0];
    return map(x[0], x[1], x[0].dtype(), [&](Real a, Real b) { return a + (sign * alpha * b); });
  };
}

void describe_sum(Record op, Real sign) {
  op.reference(scaled_sum(sign)).binary_samples();
  add_mixed_samples(op);
  add_number_samples(op);
  // The product is rounded before the sum, which may cancel.
  constexpr Tolerance kTwoRoundings = {.absolute = 1};
  op.sample({uniform({5, 7}), uniform({7}), {"alpha", 3}}).tolerance(kTwoRoundings);
  op.sample({uniform({5, 7}), uniform({7}), {"alpha", -0.3}})
      .dtypes(kFloating)
      .tolerance(kTwoRoundings);
  op.sample({uniform({40}, -1e5, 1e5), uniform({40}, -1e5, 1e5)}).dtypes(kIntegers);
  op.error({uniform({2}), uniform({2}), {"alpha", 0.5}}, "alpha").dtypes(kIntegers);
}

OPERATOR_RECORD(add) { describe_sum(op, 1); }

OPERATOR_RECORD(sub) {
  describe_sum(op.dtypes(kNumeric), -1);
  op.error({uniform({2}), mask({2})}, "bool");
}

OPERATOR_RECORD(mul) {
  op.reference(elementwise(std::multiplies<>())).binary_samples();
  add_mixed_samples(op);
  add_number_samples(op);
  op.sample({uniform({40}, -1e9, 1e9), uniform({40}, -1e9, 1e9)}).dtypes(kIntegers);
  // Rows that are joined, taken several to a piece, or cut, by a repeated row and a column.
  for (const Ints& sizes : std::vector<Ints>{{51, 45}, {11, 200}, {8, 300}, {2, 1100}}) {
    for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
      op.sample({uniform(sizes), uniform({sizes[1]}).constant()}).dtypes(dtype);
      op.sample({uniform(sizes), uniform({sizes[0], 1}).constant()}).dtypes(dtype);
    }
  }
  // With channels last, the factor is reordered first.
  op.sample({uniform({1, 9, 43, 44}), uniform({1, 9, 43, 1}).constant()}).dtypes(DType::kFloat32);
}

Input nonzero_divisors() {
  return uniform({7}, -5, 5).mapped([](Real x) { return x < 0 ? x - 1 : x + 1; });
}

// As Python's `//`: the floor of the exact quotient, not of the rounded one.
Real floor_quotient(Real a, Real b) {
  if (b == 0) return a / b;
  const Real remainder = std::fmod(a, b);
  const Real toward_zero = (a - remainder) / b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? toward_zero - 1 : toward_zero;
}

Array reference_div(const Call& call) {
  if (!call.has("rounding_mode")) {
    return elementwise(std::divides<>(), ResultType::kToFloating)(call).arrays[0];
  }
  if (call.text("rounding_mode") == "floor") return elementwise(floor_quotient)(call).arrays[0];
  return elementwise([](Real a, Real b) { return std::trunc(a / b); })(call).arrays[0];
}

// What every operator gets that divides to a whole quotient.
void describe_division(Record op, Real (*reference)(Real, Real)) {
  op.dtypes(kNumeric).reference(elementwise(reference));
  op.binary_samples({.low = -20, .high = 20}, kPositive);
  add_mixed_samples(op);
  op.sample({uniform({12, 7}, -100, 100), nonzero_divisors()});
  op.sample({uniform({83}, -100, 100), 7});
  op.sample({uniform({83}, -100, 100), -1.7});
  op.sample({uniform({83}, -2e9, 2e9), uniform({83}, 1, 5e4)}).dtypes(kIntegers);
  op.sample({uniform({83}, -5e9, 5e9), uniform({83}, 1, 5e9)}).dtypes(kIntegers);
  op.sample({uniform({83}, -9e18, 9e18), literal(-7)}).dtypes(DType::kInt64);
  op.sample({literal({{-0x1p31}, {0x1p31 - 1}}), literal({-0x1p31, -1.0, 1.0, 3.0, 0x1p31 - 1})})
      .dtypes(DTypeSet(DType::kInt32) | DType::kInt64);
  op.error({uniform({3}), literal({1, 0, 1})}, "zero").dtypes(kIntegers);
  op.error({uniform({3}), 0}, "zero").dtypes(kIntegers);
}

Real truncated_remainder(Real a, Real b) { return std::fmod(a, b); }

Real floored_remainder(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

OPERATOR_RECORD(floor_divide) {
  describe_division(op, floor_quotient);
  add_number_samples(op);
}

OPERATOR_RECORD(remainder) {
  describe_division(op, floored_remainder);
  op.sample({-7.3, uniform({2, 3}, 1, 4)});
  op.sample({-7, 3});
}

OPERATOR_RECORD(fmod) { describe_division(op.tolerance(kExact), truncated_remainder); }

OPERATOR_RECORD(div) {
  op.reference(reference_div).binary_samples(Record::kUsualRange, kPositive);
  add_mixed_samples(op);
  add_number_samples(op);
  op.sample({literal({-1, 0, 1}), literal(0)});

  const Input divisors = nonzero_divisors();
  for (const char* const mode : {"trunc", "floor"}) {
    op.sample({uniform({12, 7}, -100, 100), divisors, {"rounding_mode", mode}}).dtypes(kNumeric);
    op.sample({uniform({83}, -100, 100), 7, {"rounding_mode", mode}}).dtypes(kNumeric);
    op.sample({special_values(2), special_values(1), {"rounding_mode", mode}}).dtypes(kFloating);
    op.sample({uniform({40}, -9e18, 9e18), literal(-7), {"rounding_mode", mode}})
        .dtypes(DType::kInt64);
    op.error({uniform({3}), literal({1, 0, 1}), {"rounding_mode", mode}}, "zero").dtypes(kIntegers);
  }
}

// An integer to a negative power is truncated, and 0 to one is 0.
Array reference_pow(const Call& call) {
  const std::vector<Array> x = promoted_operands(call);
  const bool is_integer = !is_floating_point(x[0].dtype());
  return map(x[0], x[1], x[0].dtype(), [&](Real base, Real exponent) {
    return is_integer && base == 0 && exponent < 0 ? 0 : std::pow(base, exponent);
  });
}

OPERATOR_RECORD(pow) {
  op.dtypes(kNumeric).reference(reference_pow);
  op.binary_samples({.low = 0.5, .high = 3}, {.low = -2, .high = 3});
  add_mixed_samples(op);
  add_number_samples(op);
  // Some of these exponents have kernels of their own.
  for (const int exponent : {0, 1, 2, 3, 5}) op.sample({uniform({2, 9}), exponent});
  for (const double exponent : {-2.0, -1.0, -0.5, 0.5, 1.0, 1.7, 2.0, 3.0}) {
    op.sample({uniform({2, 9}, 1, 4), exponent});
  }
  op.sample({uniform({9, 1}), uniform({12}, -3, 9)}).dtypes(kIntegers);
  op.error({uniform({2}), -1}, "negative").dtypes(kIntegers);
}

OPERATOR_RECORD(atan2) {
  op.reference(
      elementwise([](Real y, Real x) { return std::atan2(y, x); }, ResultType::kToFloating));
  op.tolerance({.relative = 2.5}).binary_samples();  // the bound of core/math/elementary.h
  add_mixed_samples(op);
}

OPERATOR_RECORD(xlogy) {
  const auto exact = [](Real x, Real y) { return x == 0 && !std::isnan(y) ? 0 : x * std::log(y); };
  // The logarithm's error, and the product's.
  op.reference(elementwise(exact, ResultType::kToFloating)).tolerance({.relative = 3});
  op.binary_samples(Record::kUsualRange, {.low = 0.25, .high = 4});
  add_mixed_samples(op);
  add_number_samples(op);
}

// Arithmetic on three operands.

// The products are rounded before the sum, which may cancel.
constexpr Tolerance kRoundedTerms = {.absolute = 8};

void add_ternary_samples(Record op, Record::Range last) {
  const auto add = [&](IntList a, IntList b, IntList c) {
    op.sample({uniform(a), uniform(b), uniform(c, last.low, last.high)});
  };
  for (const Ints& sizes : {Ints{}, Ints{0, 3}, Ints{83}, Ints{2, 3, 2, 3}, Ints{407, 83}}) {
    add(sizes, sizes, sizes);
  }
  add({4, 1, 1}, {3, 1}, {5});
  add({3, 4}, {4}, {});
  add({}, {}, {3, 4});
  op.sample({special_values(3), special_values(2), special_values(1)}).dtypes(kFloating);
  op.error({uniform({2}), uniform({2}), uniform({3})}, "[3]");
}

Array reference_lerp(const Call& call) {
  const std::vector<Array> x = promoted_operands(call);
  return map(x[0], x[1], x[2], x[0].dtype(), [](Real start, Real end, Real weight) {
    if (weight == 0 || weight == 1) return weight == 0 ? start : end;
    const bool has_distance = std::isfinite(start) && std::isfinite(end);
    return has_distance ? start + (weight * (end - start))
                        : ((1 - weight) * start) + (weight * end);
  });
}

OPERATOR_RECORD(lerp) {
  op.dtypes(kFloating).reference(reference_lerp).tolerance(kRoundedTerms);
  add_ternary_samples(op, {.low = -0.5, .high = 1.5});
  for (const double weight : {0.0, 0.3, 0.5, 0.9, 1.0, -2.0}) {
    op.sample({uniform({2, 9}), uniform({9}), weight});
  }
  op.sample({uniform({9}), uniform({9}), literal(0.25).as(DType::kFloat64)});
  op.error({uniform({2}), uniform({2}).as(DType::kFloat64), 0.5}, "end must have the dtype");
  op.error({uniform({2}), uniform({2}), uniform({2}).as(DType::kFloat64)}, "weight");
  op.error({uniform({2}), uniform({2}), 0.5}, "floating-point").dtypes(kIntegers);
}

// input + value * combine(tensor1, tensor2)
void describe_scaled_term(Record op, const std::function<Real(Real, Real)>& combine) {
  op.tolerance(kRoundedTerms).reference([combine](const Call& call) {
    const std::vector<Array> x = promoted_operands(call);
    const DType dtype = x[0].dtype();
    const Real value = is_floating_point(dtype) ? call.real("value") : call.integer("value");
    return map(x[0], x[1], x[2], dtype, [&](Real input, Real a, Real b) {
      return value == 0 ? input : input + (value * combine(a, b));
    });
  });
  add_ternary_samples(op, kPositive);
  op.sample({uniform({5, 7}), uniform({7}), nonzero_divisors(), {"value", -3}});
  op.sample({uniform({5, 7}), uniform({7}), nonzero_divisors(), {"value", 2.6}});
  op.sample({uniform({7}), uniform({7}), nonzero_divisors(), {"value", 0}});
  op.sample({uniform({10}), special_values(2), special_values(1), {"value", 0}}).dtypes(kFloating);
  op.sample({uniform({7}).as(DType::kInt16), uniform({7}), nonzero_divisors()});
  op.error({uniform({2}), uniform({2}), uniform({2}), {"value", 1e300}}, "value must fit");
}

OPERATOR_RECORD(addcmul) {
  describe_scaled_term(op.dtypes(kNumeric), std::multiplies<>());
  op.sample({uniform({40}), uniform({40}, -1e9, 1e9), uniform({40}, -1e9, 1e9)}).dtypes(kIntegers);
  op.error({uniform({2}), uniform({2}), uniform({2}), {"value", kNaN}}, "value").dtypes(kIntegers);
}

OPERATOR_RECORD(addcdiv) {
  describe_scaled_term(op.dtypes(kFloating), std::divides<>());
  op.sample({uniform({7}), uniform({7}), nonzero_divisors().as(DType::kInt16)});
  op.error({uniform({2}), indices({2}, 5), indices({2}, 5)}, "tensor1 or tensor2");
}

// Selection.

Real larger(Real a, Real b) { return std::isnan(a) || a > b ? a : b; }
Real smaller(Real a, Real b) { return std::isnan(a) || a < b ? a : b; }

void describe_extremum(Record op, Real (*pick)(Real, Real)) {
  op.reference(elementwise(pick)).tolerance(kExact).binary_samples();
  add_mixed_samples(op);
}

OPERATOR_RECORD(maximum) { describe_extremum(op, larger); }
OPERATOR_RECORD(minimum) { describe_extremum(op, smaller); }

Array reference_where(const Call& call) {
  const Array input = call.array("input");
  const Array other = call.array("other");
  return map(call.array("condition"), input, other, promoted_dtype({input, other}),
             [](Real condition, Real a, Real b) { return condition != 0 ? a : b; });
}

OPERATOR_RECORD(where) {
  op.reference(reference_where).tolerance(kExact);
  for (const Ints& sizes : {Ints{}, Ints{0, 3}, Ints{83}, Ints{2, 3, 2, 3}, Ints{407, 83}}) {
    op.sample({mask(sizes), uniform(sizes), uniform(sizes)});
  }
  op.sample({mask({4, 1, 1}), uniform({3, 1}), uniform({5})});
  op.sample({mask({}), uniform({3, 4}), uniform({})});
  op.sample({mask({10, 10}), special_values(2), special_values(1)}).dtypes(kFloating);
  op.sample({mask({9}), uniform({9}), uniform({9}).as(DType::kInt16)});
  op.sample({mask({9}), uniform({9}), 3});
  op.sample({mask({9}), 1.7, uniform({9})});
  op.sample({mask({9}), 1, 2.5});
  op.error({uniform({2}), uniform({2}), uniform({2})}, "condition");
  op.error({mask({3}), uniform({2}), uniform({2})}, "[3]");
}

Array reference_masked_fill(const Call& call) {
  const Array input = call.array("input");
  const Real value = round_to(input.dtype(), call.array("value")[0]);
  return map(input, call.array("mask"), input.dtype(),
             [&](Real x, Real masked) { return masked != 0 ? value : x; });
}

OPERATOR_RECORD(masked_fill) {
  op.reference(reference_masked_fill).tolerance(kExact);
  for (const Ints& sizes : {Ints{}, Ints{0, 3}, Ints{83}, Ints{2, 3, 2, 3}, Ints{407, 83}}) {
    op.sample({uniform(sizes), mask(sizes), 3});
    op.sample({uniform(sizes), mask(sizes), uniform({})});
  }
  op.sample({uniform({4, 3, 5}), mask({3, 1}), 2.7});
  op.sample({uniform({5}), mask({3, 1}), -1});
  op.sample({uniform({}), literal(1).as(DType::kBool), literal(2.5).as(DType::kFloat64)});
  op.sample({special_values(1), mask({10, 10}), -kInf}).dtypes(kFloating);
  op.error({uniform({2}), uniform({2}), 1}, "mask must be bool");
  op.error({uniform({2}), mask({3}), 1}, "[3]");
  op.error({uniform({2}), mask({2}), uniform({1})}, "0-dimensional");
  op.error({uniform({2}), mask({2}), 300}, "value must fit").dtypes(DType::kUInt8);
  op.error({uniform({2}), mask({2}), -1e9}, "value must fit").dtypes(DType::kFloat16);
  op.error({uniform({2}), mask({2}), kInf}, "value must fit").dtypes(kIntegers);
}

Array reference_clamp(const Call& call) {
  const std::vector<Array> x = promoted_operands(call);
  const DType dtype = x[0].dtype();
  const Array raised = call.has("min") ? map(x[0], x[1], dtype, larger) : x[0];
  return call.has("max") ? map(raised, x.back(), dtype, smaller) : raised;
}

OPERATOR_RECORD(clamp) {
  op.reference(reference_clamp).tolerance(kExact);
  op.unary_samples(Record::kUsualRange, {{"min", 1}, {"max", 3}});
  op.sample({uniform({3, 7}), {"min", -1.5}});
  op.sample({uniform({3, 7}), {"max", 2}});
  op.sample({uniform({3, 7}), {"min", 3}, {"max", 1}});
  op.sample({uniform({3, 7}), {"min", uniform({7})}});
  op.sample({uniform({3, 7}), {"max", uniform({3, 1})}});
  op.sample({uniform({7}), {"min", uniform({3, 1})}, {"max", uniform({2, 1, 7})}});
  op.sample({uniform({3, 7}), {"min", 1}, {"max", uniform({7})}});
  op.sample({special_values(3), {"min", special_values(2)}, {"max", special_values(1)}})
      .dtypes(kFloating);
  op.sample({special_values(1), {"min", kNaN}}).dtypes(kFloating);
  op.error({uniform({2})}, "min");
  op.error({uniform({2}), {"min", uniform({3})}}, "[3]");
}

// Comparisons and logic.

void describe_comparison(Record op, const std::function<Real(Real, Real)>& compare) {
  op.reference(elementwise(compare, ResultType::kBool)).binary_samples();
  add_mixed_samples(op);
  add_number_samples(op);
  op.sample({literal({0.1, 0.2, 0.05}), 0.1});  // the number is rounded as the elements were
  op.sample({literal({(1LL << 53) + 1, 1LL << 53}), literal(1LL << 53)}).dtypes(DType::kInt64);
}

OPERATOR_RECORD(eq) { describe_comparison(op, std::equal_to<>()); }
OPERATOR_RECORD(ne) { describe_comparison(op, std::not_equal_to<>()); }
OPERATOR_RECORD(lt) { describe_comparison(op, std::less<>()); }
OPERATOR_RECORD(le) { describe_comparison(op, std::less_equal<>()); }
OPERATOR_RECORD(gt) { describe_comparison(op, std::greater<>()); }
OPERATOR_RECORD(ge) { describe_comparison(op, std::greater_equal<>()); }

void describe_logic(Record op, const std::function<bool(bool, bool)>& combine) {
  const auto exact = [combine](Real a, Real b) { return combine(a != 0, b != 0); };
  op.reference(elementwise(exact, ResultType::kBool)).binary_samples();
  add_mixed_samples(op);
  op.sample({literal({0.25, 256, 0, 1, 0}), literal({1, 1, 1, 0, 0}).as(DType::kUInt8)});
  for (const Ints& repeated : {Ints{301}, Ints{40, 1}}) {
    op.sample({mask({40, 301}), mask(repeated)}).dtypes(DType::kBool);
  }
}

OPERATOR_RECORD(logical_and) { describe_logic(op, std::logical_and<>()); }
OPERATOR_RECORD(logical_or) { describe_logic(op, std::logical_or<>()); }
OPERATOR_RECORD(logical_xor) { describe_logic(op, std::not_equal_to<>()); }

void describe_bitwise(Record op,
                      const std::function<std::int64_t(std::int64_t, std::int64_t)>& combine) {
  op.dtypes(kIntegers | DType::kBool).reference(elementwise([combine](Real a, Real b) {
    return static_cast<Real>(combine(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)));
  }));
  op.binary_samples();
  op.sample({uniform({83}, -9e18, 9e18), uniform({83}, -9e18, 9e18)});
  op.sample({uniform({2, 9}), uniform({9}).as(DType::kInt16)});
  op.sample({uniform({2, 9}), mask({9})});
  op.sample({uniform({2, 9}), true});
  op.sample({uniform({2, 9}), -3});
  op.sample({(1LL << 40) + 6, uniform({2, 9})});
  op.error({uniform({2}), 1.5}, "integer").dtypes(kIntegers);
  op.error({uniform({2, 3}), uniform({4})}, "[4]").dtypes(kIntegers | DType::kBool);
}

OPERATOR_RECORD(bitwise_and) { describe_bitwise(op, std::bit_and<>()); }
OPERATOR_RECORD(bitwise_or) { describe_bitwise(op, std::bit_or<>()); }
OPERATOR_RECORD(bitwise_xor) { describe_bitwise(op, std::bit_xor<>()); }

}  // namespace
}  // namespace tessera::harness
