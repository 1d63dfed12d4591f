#include <algorithm>
#include <cmath>
#include <limits>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

constexpr Record::Range kPositive = {.low = 0.25, .high = 8};

// Rounded once, from the exact value.
constexpr Tolerance kCorrectlyRounded = {.relative = 0.5};

void add_special_values(Record op) {
  op.sample({literal({-kInf, -3e38, -200.0, -1.0, -1e-40, -0.0, 0.0, 1e-40, 1e-20, 1.0, 200.0, 3e38,
                      kInf, kNaN})})
      .dtypes(kFloating);
}

// The least and greatest values of each integer dtype, to which a literal saturates.
void add_integer_extremes(Record op) { op.sample({literal({-1e30, 1e30})}).dtypes(kIntegers); }

// A function that gives float32 for integers, and is smooth over `range`.
void describe_real_function(Record op, Real (*f)(Real), Tolerance tolerance,
                            Record::Range range = Record::kUsualRange) {
  op.reference(elementwise(f, ResultType::kToFloating)).tolerance(tolerance).unary_samples(range);
  add_special_values(op);
}

// A function that never rounds.
void describe_exact_function(Record op, Real (*f)(Real)) {
  op.reference(elementwise(f)).tolerance(kExact).unary_samples();
  add_special_values(op);
  add_integer_extremes(op);
}

OPERATOR_RECORD(abs) {
  describe_exact_function(op.dtypes(kNumeric), [](Real x) { return std::abs(x); });
}

OPERATOR_RECORD(neg) {
  describe_exact_function(op.dtypes(kNumeric), [](Real x) { return -x; });
}

OPERATOR_RECORD(sign) {
  describe_exact_function(op, [](Real x) -> Real { return x > 0 ? 1 : (x < 0 ? -1 : 0); });
}

OPERATOR_RECORD(floor) {
  describe_exact_function(op.dtypes(kNumeric), [](Real x) { return std::floor(x); });
  op.sample({literal({-8388607.5, -2.0, -0.5, 0.99999994, 3.0, 8388607.5})}).not_smooth();
}

Input near_jumps() {
  return literal({-8388607.5, -2.5, -2.0, -1.5, -0.5, 0.49999997, 0.5, 0.99999994, 8388607.5});
}

OPERATOR_RECORD(ceil) {
  describe_exact_function(op.dtypes(kNumeric), [](Real x) { return std::ceil(x); });
  op.sample({near_jumps()}).not_smooth();
}

OPERATOR_RECORD(trunc) {
  describe_exact_function(op.dtypes(kNumeric), [](Real x) { return std::trunc(x); });
  op.sample({near_jumps()}).not_smooth();
}

OPERATOR_RECORD(round) {
  op.dtypes(kNumeric).reference([](const Call& call) {
    const Array input = call.array("input");
    const Real up = std::pow(10.0L, std::max(call.integer("decimals"), 0L));
    const Real down = std::pow(10.0L, std::max(-call.integer("decimals"), 0L));
    return map(input, input.dtype(),
               [&](Real x) { return std::nearbyint(x * up / down) * down / up; });
  });
  op.tolerance(kExact).unary_samples();
  add_special_values(op);
  add_integer_extremes(op);
  op.sample({near_jumps()}).not_smooth();

  // Scaling there and back rounds up to four times, and so may the factors.
  const auto add_decimals = [&](const Input& input, int decimals) {
    return op.sample({input, {"decimals", decimals}}).dtypes(kFloating).tolerance({.relative = 3});
  };
  for (const int decimals : {-2, 1}) add_decimals(uniform({37}, -300, 300), decimals);
  add_decimals(uniform({37}), 3);
  add_decimals(literal({0.125, 0.375, -0.625}), 2).not_smooth();
  for (const int decimals : {-1000, -310, -40, -38, 3, 40, 310, 1000}) {
    add_decimals(literal({-kInf, -3e38, -1.0, 0.0, 1.234e-39, 1.2e38, kInf, kNaN}), decimals);
  }
  op.error({uniform({3}), {"decimals", -1}}, "decimals must be 0 for int32 input, got -1")
      .dtypes(DType::kInt32);
}

OPERATOR_RECORD(square) {
  op.reference([](const Call& call) {
    const Array x = call.array("input");
    return map(x, x.dtype() == DType::kBool ? DType::kInt64 : x.dtype(),
               [](Real a) { return a * a; });
  });
  op.tolerance(kCorrectlyRounded).unary_samples();
  op.sample({literal({-50000, 200, 3000000000})}).dtypes(kIntegers);
  add_special_values(op);
}

OPERATOR_RECORD(reciprocal) {
  describe_real_function(op, [](Real x) { return 1 / x; }, kCorrectlyRounded, kPositive);
  op.sample({literal({-49.0, -3.0, -4e-39, 4e-39})}).not_smooth();
}

OPERATOR_RECORD(sqrt) {
  describe_real_function(op, [](Real x) { return std::sqrt(x); }, kCorrectlyRounded, kPositive);
  op.sample({literal({4, 9, 49, 121})}).dtypes(kNumeric).tolerance(kExact);
}

void describe_predicate(Record op, bool (*holds)(Real)) {
  op.reference(elementwise([=](Real x) -> Real { return holds(x) ? 1 : 0; }, ResultType::kBool));
  op.unary_samples();
  add_special_values(op);
  add_integer_extremes(op);
}

OPERATOR_RECORD(isnan) {
  describe_predicate(op, [](Real x) { return std::isnan(x); });
}

OPERATOR_RECORD(isinf) {
  describe_predicate(op, [](Real x) { return std::isinf(x); });
}

OPERATOR_RECORD(isfinite) {
  describe_predicate(op, [](Real x) { return std::isfinite(x); });
}

OPERATOR_RECORD(logical_not) {
  describe_predicate(op, [](Real x) { return x == 0; });
}

OPERATOR_RECORD(bitwise_not) {
  op.dtypes(kIntegers | DType::kBool).reference([](const Call& call) {
    const Array input = call.array("input");
    const Real all_ones = input.dtype() == DType::kBool ? 1 : -1;
    return map(input, input.dtype(), [&](Real x) { return all_ones - x; });
  });
  op.unary_samples({.low = -100, .high = 100});
  add_integer_extremes(op);
}

Real largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 65504;
  if (dtype == DType::kBFloat16) return 255 * 0x1p120L;
  if (dtype == DType::kFloat32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

OPERATOR_RECORD(nan_to_num) {
  op.reference([](const Call& call) {
    const Array input = call.array("input");
    const Real largest = largest_finite(input.dtype());
    const auto given = [&](const char* name, Real otherwise) -> Real {
      return call.has(name) ? call.real(name) : otherwise;
    };
    return map(input, input.dtype(), [&](Real x) {
      if (std::isnan(x)) return given("nan", 0);
      if (std::isfinite(x)) return x;
      return x > 0 ? given("posinf", largest) : given("neginf", -largest);
    });
  });
  op.tolerance(kExact).unary_samples();
  add_special_values(op);
  add_integer_extremes(op);
  const Input mixed = literal({kNaN, 1.0, kInf, -2.0, -kInf});
  op.sample({mixed, {"nan", 1.5}, {"posinf", -2.0}, {"neginf", 1e6}});
  op.sample({mixed, {"nan", kInf}, {"posinf", kNaN}});  // replacements are not replaced in turn
}

// The tolerances from here on are the bounds in transcendental.h and elementary.h of core/math.

OPERATOR_RECORD(rsqrt) {
  describe_real_function(op, [](Real x) { return 1 / std::sqrt(x); }, {.relative = 1.5}, kPositive);
}

OPERATOR_RECORD(exp) {
  describe_real_function(op, [](Real x) { return std::exp(x); }, {.relative = 2});
  op.sample({literal({-103.0, -90.0, 88.7, 88.8})}).not_smooth();
}

OPERATOR_RECORD(expm1) {
  describe_real_function(op, [](Real x) { return std::expm1(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(log) {
  describe_real_function(op, [](Real x) { return std::log(x); }, {.relative = 1.5}, kPositive);
}

OPERATOR_RECORD(log1p) {
  describe_real_function(op, [](Real x) { return std::log1p(x); }, {.relative = 2},
                         {.low = -0.75, .high = 4});
}

OPERATOR_RECORD(log2) {
  describe_real_function(op, [](Real x) { return std::log2(x); }, {.relative = 2}, kPositive);
  op.sample({literal({1, 2, 8, 64})}).dtypes(kNumeric).tolerance(kExact);
}

OPERATOR_RECORD(sin) {
  describe_real_function(op, [](Real x) { return std::sin(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(cos) {
  describe_real_function(op, [](Real x) { return std::cos(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(tan) {
  describe_real_function(op, [](Real x) { return std::tan(x); }, {.relative = 4},
                         {.low = -1.25, .high = 1.25});
  op.sample({uniform({100}, -100, 100)}).not_smooth();
}

OPERATOR_RECORD(asin) {
  describe_real_function(op, [](Real x) { return std::asin(x); }, {.relative = 2.5},
                         {.low = -0.95, .high = 0.95});
  op.sample({literal({-1.0000002, -0.9999999, -0.5, 0.5, 0.9999999, 1.0000002})}).not_smooth();
}

OPERATOR_RECORD(acos) {
  describe_real_function(op, [](Real x) { return std::acos(x); }, {.relative = 1.5},
                         {.low = -0.95, .high = 0.95});
  op.sample({literal({-1.0000002, -0.9999999, -0.5, 0.5, 0.9999999, 1.0000002})}).not_smooth();
}

OPERATOR_RECORD(atan) {
  describe_real_function(op, [](Real x) { return std::atan(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(sinh) {
  describe_real_function(op, [](Real x) { return std::sinh(x); }, {.relative = 3});
  op.sample({literal({-710.4, -89.4, 89.4, 89.5, 710.4, 710.5})}).not_smooth();  // past exp's range
}

OPERATOR_RECORD(cosh) {
  describe_real_function(op, [](Real x) { return std::cosh(x); }, {.relative = 2});
  op.sample({literal({-710.4, -89.4, 89.4, 89.5, 710.4, 710.5})}).not_smooth();  // past exp's range
}

OPERATOR_RECORD(tanh) {
  describe_real_function(op, [](Real x) { return std::tanh(x); }, {.relative = 7});
}

OPERATOR_RECORD(erf) {
  describe_real_function(op, [](Real x) { return std::erf(x); }, {.relative = 7});
}

OPERATOR_RECORD(erfc) {
  describe_real_function(op, [](Real x) { return std::erfc(x); }, {.relative = 12});
  op.sample({uniform({20}, 4, 9)}).dtypes(kFloating);
}

}  // namespace
}  // namespace tessera::harness
