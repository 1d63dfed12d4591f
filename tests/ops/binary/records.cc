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

OPERATOR_RECORD(div) {
  op.reference(reference_div).binary_samples(Record::kUsualRange, kPositive);
  add_mixed_samples(op);
  add_number_samples(op);
  op.sample({literal({-1, 0, 1}), literal(0)});

  const Input divisors = uniform({7}, -5, 5).mapped([](Real x) { return x < 0 ? x - 1 : x + 1; });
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

OPERATOR_RECORD(logical_and) {
  op.reference(elementwise([](Real a, Real b) { return a != 0 && b != 0; }, ResultType::kBool));
  op.binary_samples();
  add_mixed_samples(op);
  op.sample({literal({0.25, 256, 0, 1}), literal({1, 1, 1, 0}).as(DType::kUInt8)});
}

}  // namespace
}  // namespace tessera::harness
