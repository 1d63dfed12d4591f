#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

Input special_values() {
  return literal(
      {-kInf, -3e38, -1e20, -200.0, -1e-40, -0.0, 0.0, 1e-40, 200.0, 1e20, 3e38, kInf, kNaN});
}

OPERATOR_RECORD(relu) {
  op.dtypes(kNumeric).reference(elementwise([](Real x) { return x < 0 ? 0 : x; }));
  op.tolerance(kExact).unary_samples();
  op.sample({special_values()});
}

// An activation of the input and the call's options.
Reference activation(Real (*f)(Real x, const Call& call)) {
  return [f](const Call& call) {
    const Array input = call.array("input");
    return map(input, input.dtype(), [&](Real x) { return f(x, call); });
  };
}

Real leaky(Real x, Real slope) {
  if (x > 0) return x;
  return slope == 0 && x == -kInf ? 0 : slope * x;
}

OPERATOR_RECORD(leaky_relu) {
  op.dtypes(kFloating).reference(
      activation([](Real x, const Call& call) { return leaky(x, call.real("negative_slope")); }));
  op.tolerance({.relative = 1}).unary_samples();
  for (const double slope : {0.0, 0.2, -1.5}) {
    op.sample({uniform({37}), {"negative_slope", slope}});
    op.sample({special_values(), {"negative_slope", slope}});
  }
}

Array reference_prelu(const Call& call) {
  const Array input = call.array("input");
  const Array weight = call.array("weight");
  return generate(input.sizes(), input.dtype(), [&](IntList at) {
    return leaky(input.at(at), weight[weight.numel() == 1 ? 0 : at[1]]);
  });
}

OPERATOR_RECORD(prelu) {
  op.dtypes(kFloating).reference(reference_prelu).tolerance({.relative = 0.5});
  for (const Ints& sizes : {Ints{}, Ints{7}, Ints{2, 3, 4}}) {
    op.sample({uniform(sizes), uniform({})});
    op.sample({uniform(sizes), uniform({1})});
  }
  for (const Ints& sizes : {Ints{5, 3}, Ints{2, 3, 4, 5}, Ints{0, 3}, Ints{2, 0, 4}}) {
    op.sample({uniform(sizes), uniform({sizes[1]})});
  }
  op.sample({uniform({3, 8, 40, 37}), uniform({8})}).dtypes(DType::kFloat32);
  op.sample({special_values(), literal({0.0})});
  op.error({uniform({2, 3}), uniform({2})}, "one for each of the 3 channels, got 2");
  op.error({uniform({3}), uniform({3})}, "one for each of the 1 channels, got 3");
  op.error({uniform({2, 3}), uniform({1, 3})}, "weight must have at most 1 dimension, got 2");
  op.error({uniform({3}), uniform({1}).as(DType::kFloat64)},
           "weight must have the dtype of input, float32, got float64");
}

OPERATOR_RECORD(elu) {
  op.dtypes(kFloating).reference(activation(
      [](Real x, const Call& call) { return x > 0 ? x : call.real("alpha") * std::expm1(x); }));
  op.tolerance({.relative = 3.5}).unary_samples();  // expm1, alpha and their product
  for (const double alpha : {0.0, 0.8, -2.0}) {
    op.sample({uniform({37}), {"alpha", alpha}});
    op.sample({special_values(), {"alpha", alpha}});
  }
}

Array reference_hardtanh(const Call& call) {
  const Array input = call.array("input");
  const auto bound = [&](const char* name) -> Real {
    const auto value = call.scalar(name).to<double>();
    return is_floating_point(input.dtype()) ? value : std::trunc(value);
  };
  return map(input, input.dtype(),
             [&](Real x) { return std::clamp(x, bound("min_val"), bound("max_val")); });
}

OPERATOR_RECORD(hardtanh) {
  op.dtypes(kNumeric).reference(reference_hardtanh).tolerance(kExact);
  op.unary_samples(Record::kUsualRange, {{"min_val", 0.5}, {"max_val", 2.5}});
  op.sample({uniform({37})}).dtypes(kNumeric - DType::kUInt8);
  op.sample({uniform({37}), {"min_val", -2.5}, {"max_val", -1.5}}).dtypes(kNumeric - DType::kUInt8);
  op.sample({uniform({37}), {"min_val", 2}, {"max_val", 2}});
  op.sample({special_values()}).dtypes(kFloating);
  op.sample({special_values(), {"min_val", -kInf}, {"max_val", 1e6}}).dtypes(kFloating);
  op.error({uniform({3}), {"min_val", 2}}, "min_val must not exceed max_val, got 2 and 1");
  op.error({uniform({3})}, "min_val must fit in uint8, got -1").dtypes(DType::kUInt8);
  op.error({uniform({3}), {"max_val", 300}}, "max_val must fit in int8, got 300")
      .dtypes(DType::kInt8);
  op.error({uniform({3}), {"max_val", kNaN}}, "max_val must fit in int64").dtypes(DType::kInt64);
}

OPERATOR_RECORD(hardswish) {
  op.dtypes(kFloating).reference(
      elementwise([](Real x) { return x <= -3 ? 0 : x * std::min<Real>(x + 3, 6) / 6; }));
  op.unary_samples();
  op.sample({special_values()});
  op.sample({literal({-3, 3, 5, 1000})}).tolerance(kExact).not_smooth();
}

OPERATOR_RECORD(sigmoid) {
  op.reference(elementwise([](Real x) { return 1 / (1 + std::exp(-x)); }, ResultType::kToFloating));
  op.tolerance({.relative = 3}).unary_samples({.low = -8, .high = 8});
  op.sample({uniform({50}, -105, -80)}).dtypes(kFloating);
  op.sample({special_values()});
}

Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }

// log(1 + exp(x)).
Real soft_ramp(Real x) { return std::max<Real>(x, 0) + std::log1p(std::exp(-std::abs(x))); }

OPERATOR_RECORD(logsigmoid) {
  op.dtypes(kFloating).reference(elementwise([](Real x) { return -soft_ramp(-x); }));
  op.tolerance({.relative = 3}).unary_samples({.low = -8, .high = 8});
  op.sample({uniform({50}, -110, 110)});
  op.sample({special_values()});
}

OPERATOR_RECORD(softplus) {
  op.dtypes(kFloating).reference(activation([](Real x, const Call& call) {
    const Real beta = call.real("beta");
    return beta * x > call.real("threshold") ? x : soft_ramp(beta * x) / beta;
  }));
  op.tolerance({.relative = 3}).unary_samples({.low = -8, .high = 8});
  op.sample({uniform({50}, -110, 110)});
  op.sample({special_values()});
  for (const double beta : {0.5, -2.0}) {
    op.sample({uniform({37}), {"beta", beta}, {"threshold", 1.1}});
    op.sample({special_values(), {"beta", 4 * beta}, {"threshold", kInf}});
  }
  // The exponential magnifies the rounding of beta * x by as much as that product.
  op.sample({uniform({37}), {"beta", 1.7}}).tolerance({.relative = 10});
}

OPERATOR_RECORD(silu) {
  op.dtypes(kFloating).reference(
      elementwise([](Real x) { return x == -kInf ? 0 : x * logistic(x); }));
  op.tolerance({.relative = 3.5}).unary_samples({.low = -8, .high = 8});
  op.sample({uniform({50}, -87, 110)});
  op.sample({special_values()});
}

Array reference_glu(const Call& call) {
  const Array input = call.array("input");
  const std::int64_t dim = input.wrap(call.integer("dim"));
  Ints sizes = input.sizes();
  sizes[dim] /= 2;
  return generate(sizes, input.dtype(), [&](IntList at) {
    Ints gate = at.to_vector();
    gate[dim] += sizes[dim];
    return input.at(at) * logistic(input.at(gate));
  });
}

OPERATOR_RECORD(glu) {
  op.dtypes(kFloating).reference(reference_glu).tolerance({.relative = 3.5});
  for (const int dim : {0, 1, -2, 3}) op.sample({uniform({2, 4, 2, 6}), dim});
  for (const Ints& sizes : {Ints{2}, Ints{3, 38}, Ints{0, 4}, Ints{3, 0}}) {
    op.sample({uniform(sizes)});
  }
  op.sample({uniform({900, 74})}).dtypes(DType::kFloat32);
  op.sample({literal({{3e38, 2.0, 2.0, kNaN, 1.0}, {0.0, kInf, -kInf, 1.0, kNaN}}), 0});
  op.error({uniform({})}, "input must have at least 1 dimension, got 0");
  op.error({uniform({4, 3})}, "input must have an even size in dimension -1, got 3");
  op.error({uniform({4}), 1}, "dim must be in [-1, 0], got 1");
}

Array reference_gelu(const Call& call) {
  const Array input = call.array("input");
  const bool exact = call.text("approximate") == "none";
  return map(input, input.dtype(), [&](Real x) -> Real {
    if (x == -kInf) return 0;
    if (exact) return x * std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2;
    // (1 + tanh(u)) / 2, in a form that does not cancel.
    const Real u = std::sqrt(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x);
    return x / (1 + std::exp(-2 * u));
  });
}

OPERATOR_RECORD(gelu) {
  // Purely relative. In the lower tail a rounding of x alone is worth x^2 / 2 epsilons.
  op.dtypes(kFloating).reference(reference_gelu).tolerance({.relative = 20});
  op.sample({uniform({7})});
  for (const char* mode : {"none", "tanh"}) {
    op.unary_samples(Record::kUsualRange, {{"approximate", mode}});
    op.sample({uniform({200}, -1, 12), {"approximate", mode}}).tolerance({.relative = 4});
    op.sample({uniform({50}, -9, -4), {"approximate", mode}}).tolerance({.relative = 120});
    op.sample({special_values(), {"approximate", mode}});
  }
}

}  // namespace
}  // namespace tessera::harness
