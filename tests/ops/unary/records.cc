#include <cmath>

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

// The tolerances from here on are the bounds in core/math/transcendental.h.

OPERATOR_RECORD(rsqrt) {
  describe_real_function(op, [](Real x) { return 1 / std::sqrt(x); }, {.relative = 1.5}, kPositive);
}

OPERATOR_RECORD(exp) {
  describe_real_function(op, [](Real x) { return std::exp(x); }, {.relative = 2});
  op.sample({literal({-103.0, -90.0, 88.7, 88.8})}).not_smooth();
}

OPERATOR_RECORD(log) {
  describe_real_function(op, [](Real x) { return std::log(x); }, {.relative = 1.5}, kPositive);
}

OPERATOR_RECORD(log1p) {
  describe_real_function(op, [](Real x) { return std::log1p(x); }, {.relative = 2},
                         {.low = -0.75, .high = 4});
}

OPERATOR_RECORD(sin) {
  describe_real_function(op, [](Real x) { return std::sin(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(cos) {
  describe_real_function(op, [](Real x) { return std::cos(x); }, {.relative = 2.5});
}

OPERATOR_RECORD(tanh) {
  describe_real_function(op, [](Real x) { return std::tanh(x); }, {.relative = 7});
}

OPERATOR_RECORD(erf) {
  describe_real_function(op, [](Real x) { return std::erf(x); }, {.relative = 7});
}

}  // namespace
}  // namespace tessera::harness
