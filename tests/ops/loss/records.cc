#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

Real total_of(const Array& array) { return std::accumulate(array.begin(), array.end(), Real{0}); }

// `count` is what a mean divides by.
Array reduced(const Array& terms, const Call& call, Real count) {
  if (call.text("reduction") == "none") return terms;
  Array result({}, terms.dtype());
  result[0] = total_of(terms) / (call.text("reduction") == "mean" ? count : 1);
  return result;
}

// Leaves the dtype as it is.
Array weighted(const Array& terms, const Call& call, const char* name = "weight") {
  if (!call.has(name)) return terms;
  return map(terms, call.array(name), terms.dtype(),
             [](Real term, Real w) { return w == 0 ? 0 : term * w; });
}

Array relabelled(const Array& array, DType dtype) {
  return map(array, dtype, [](Real x) { return x; });
}

// Weights that take part in promotion.
Array weighted_and_promoted(const Array& terms, const Call& call) {
  if (!call.has("weight")) return terms;
  return relabelled(weighted(terms, call), promoted_dtype({terms, call.array("weight")}));
}

Array reference_mse_loss(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const auto square = [](Real x, Real y) { return (x - y) * (x - y); };
  const Array errors = map(input, target, promote_types(input.dtype(), target.dtype()), square);
  if (!call.has("weight")) return reduced(errors, call, errors.numel());
  const Array weight = call.array("weight");
  return reduced(weighted_and_promoted(errors, call), call, total_of(weight));
}

Array reference_soft_margin_loss(const Call& call) {
  const Array input = call.array("input");
  const Array terms = map(input, call.array("target"), input.dtype(),
                          [](Real x, Real y) { return std::log1p(std::exp(-x * y)); });
  return reduced(terms, call, terms.numel());
}

Array reference_l1_loss(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const DType dtype = promote_types(input.dtype(), target.dtype());
  const Array errors = map(input, target, dtype, [&](Real x, Real y) {
    return std::abs(is_floating_point(dtype) ? x - y : round_to(dtype, x - y));
  });
  Array terms = weighted_and_promoted(errors, call);
  if (!is_floating_point(terms.dtype())) terms = terms.cast(terms.dtype());  // products wrap too
  Array loss =
      reduced(terms, call, call.has("weight") ? total_of(call.array("weight")) : terms.numel());
  if (is_floating_point(terms.dtype()) || call.text("reduction") == "none") return loss;
  return relabelled(loss, call.text("reduction") == "sum" ? DType::kInt64 : DType::kFloat32);
}

Array reference_smooth_l1_loss(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const Real beta = call.real("beta");
  const Array terms =
      map(input, target, promote_types(input.dtype(), target.dtype()), [&](Real x, Real y) {
        const Real error = std::abs(x - y);
        return error < beta ? error * error / (2 * beta) : error - beta / 2;
      });
  return reduced(terms, call, terms.numel());
}

Array reference_huber_loss(const Call& call) {
  const Array input = call.array("input");
  const Real delta = call.real("delta");
  const Array terms = map(input, call.array("target"), input.dtype(), [&](Real x, Real y) {
    const Real error = std::abs(x - y);
    return error <= delta ? error * error / 2 : delta * (error - delta / 2);
  });
  return reduced(weighted_and_promoted(terms, call), call, terms.numel());
}

Array reference_poisson_nll_loss(const Call& call) {
  const Array input = relabelled(call.array("input"), to_floating(call.array("input").dtype()));
  const Array target = call.array("target");
  const bool log_input = call.flag("log_input");
  const bool full = call.flag("full");
  const Real eps = call.real("eps");
  const Array terms = map(input, target, promoted_dtype({input, target}), [&](Real x, Real y) {
    const Real term = log_input ? std::exp(x) - y * x : x - y * std::log(x + eps);
    if (!full || y <= 1) return term;
    return term + y * std::log(y) - y + std::log(2 * std::numbers::pi_v<Real> * y) / 2;
  });
  return reduced(terms, call, terms.numel());
}

Array reference_binary_cross_entropy(const Call& call) {
  const Array input = call.array("input");
  const Array terms = map(input, call.array("target"), input.dtype(), [](Real x, Real y) {
    return -y * std::max<Real>(std::log(x), -100) - (1 - y) * std::max<Real>(std::log1p(-x), -100);
  });
  return reduced(weighted(terms, call), call, terms.numel());
}

Array reference_binary_cross_entropy_with_logits(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const DType dtype = target.dtype();
  const Array positive =
      map(input, target, dtype, [](Real x, Real y) { return y * std::log1p(std::exp(-x)); });
  const Array terms =
      map(weighted(positive, call, "pos_weight"), input, target, dtype,
          [](Real part, Real x, Real y) { return part + (1 - y) * std::log1p(std::exp(x)); });
  return reduced(weighted(terms, call), call, terms.numel());
}

Array reference_kl_div(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const bool log_target = call.flag("log_target");
  const Array terms = map(input, target, promoted_dtype({input, target}), [&](Real x, Real y) {
    const Real p = log_target ? std::exp(y) : y;
    return p == 0 ? 0 : p * (std::log(p) - x);
  });
  Array loss = reduced(terms, call, terms.numel());
  if (call.text("reduction") == "batchmean" && input.dim() > 0) loss[0] /= input.size(0);
  return loss;
}

constexpr const char* kReductions[] = {"none", "mean", "sum"};
constexpr const char* kNoBatchmean = "reduction must be none, mean or sum, got batchmean";

Argument weights(IntList sizes, const char* name = "weight") {
  return {name, uniform(sizes, 0.5, 2)};
}

// Inputs and targets in these ranges, from 0-dimensional to large, with every reduction.
template <typename... Options>
void usual_samples(Record op, Record::Range x, Record::Range y, const Options&... options) {
  const auto sample = [&](IntList sizes, const char* reduction) {
    return op.sample({uniform(sizes, x.low, x.high), uniform(sizes, y.low, y.high),
                      Argument("reduction", reduction), options...});
  };
  for (const char* const reduction : kReductions) {
    for (const Ints& sizes : {Ints{}, Ints{0, 3}, Ints{3, 7}}) {
      sample(sizes, reduction).dtypes(kFloating);
    }
  }
  sample({221, 150}, "mean").dtypes(DType::kFloat32);
}

// What l1_loss, smooth_l1_loss and huber_loss have in common, with their default options.
void regression_samples(Record op) {
  usual_samples(op, Record::kUsualRange, Record::kUsualRange);
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    op.sample({uniform({4, 1}), uniform({4}), mode}).dtypes(kFloating);
    op.sample({uniform({5}), uniform({}).as(DType::kFloat64), mode}).dtypes(kFloating);
    op.sample({uniform({5}), uniform({5}).as(DType::kInt64), mode}).dtypes(kFloating);
    op.sample({literal({0, 1, -1}), literal({0, 0, 0}), mode}).dtypes(kFloating).not_smooth();
    op.sample({literal({1, kInf, kNaN}), literal({2, 0, 0}), mode}).dtypes(kFloating);
  }
  op.error({uniform({5, 4}), uniform({5})}, "target must broadcast with input [5, 4], got [5]");
  op.error({uniform({3}), uniform({3}), {"reduction", "batchmean"}}, kNoBatchmean);
}

void weighted_regression_samples(Record op) {
  regression_samples(op);
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    op.sample({uniform({3, 7}), uniform({3, 7}), mode, weights({3, 7})}).dtypes(kFloating);
    op.sample({uniform({4}), uniform({3, 4}), mode, weights({4})}).dtypes(kFloating);
    for (const DType dtype : {DType::kFloat64, DType::kInt64}) {
      op.sample({uniform({4}), uniform({4}), mode, {"weight", literal({1, 0, 2, 0}).as(dtype)}})
          .dtypes(kFloating);
    }
  }
  op.error({uniform({2, 3}), uniform({2, 3}), weights({3})},
           "weight must have the shape of input, [2, 3], got [3]");
}

// What the two binary cross entropies have in common, for inputs in the range `x`.
void binary_cross_entropy_samples(Record op, Record::Range x) {
  const auto inputs = [&](IntList sizes) { return uniform(sizes, x.low, x.high); };
  const auto targets = [](IntList sizes) { return uniform(sizes, 0.05, 0.95); };
  op.sample({inputs({3, 4}), targets({3, 4})});
  usual_samples(op, x, {.low = 0.05, .high = 0.95});
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    for (const Ints& sizes : {Ints{}, Ints{3, 1}, Ints{3, 4}}) {
      op.sample({inputs({3, 4}), targets({3, 4}), mode, weights(sizes)});
    }
    op.sample({inputs({3}), literal({0, 1, 1}).constant(), mode, {"weight", literal({1, 0, 2})}});
    op.sample({inputs({3}), targets({3}), mode, {"weight", uniform({3}).as(DType::kFloat64)}});
  }
  op.error({inputs({3, 1}), targets({3})}, "target must have the shape of input, [3, 1], got [3]");
  op.error({inputs({3}), targets({3}), weights({2, 3})},
           "weight must broadcast to the shape of input, [3], got [2, 3]");
  op.error({inputs({3}), targets({3}), {"reduction", "batchmean"}}, kNoBatchmean);
}

OPERATOR_RECORD(mse_loss) {
  op.dtypes(kFloating).reference(reference_mse_loss).tolerance({.relative = 4});
  op.sample({uniform({3, 4}), uniform({3, 4})});
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    op.sample({uniform({}), uniform({}), mode});
    op.sample({uniform({0, 3}), uniform({0, 3}), mode});
    op.sample({uniform({2, 3, 5}), uniform({2, 3, 5}), mode});
    op.sample({uniform({4, 1}), uniform({4}), mode});
    op.sample({uniform({5}), uniform({}).as(DType::kFloat64), mode});
    op.sample({uniform({5}), uniform({5}).as(DType::kInt64), mode});
    // A lone weight cancels out of the mean. Its gradient is then 0 only if nothing is rounded.
    op.sample({literal(3), literal(0.5), mode, {"weight", literal(2)}});
    op.sample({uniform({3, 7}), uniform({3, 7}), mode, weights({3, 7})});
    op.sample({uniform({4}), uniform({3, 4}), mode, weights({4})});
    op.sample({uniform({4}), uniform({4}), mode, {"weight", literal({1, 0, 2, 0})}});
    op.sample({literal({1, kInf, kNaN}), literal({2, 0, 0}), mode});
  }
  op.sample({uniform({301, 150}), uniform({301, 150})}).dtypes(DType::kFloat32);
  op.sample({uniform({301, 150}), uniform({150})}).dtypes(DType::kFloat16);
  op.error({uniform({5, 4}), uniform({5})}, "target must broadcast with input [5, 4], got [5]");
  op.error({uniform({2, 3}), uniform({2, 3}), {"weight", uniform({3})}},
           "weight must have the shape of input, [2, 3], got [3]");
  op.error({uniform({3}), uniform({3})},
           "input or target must be floating point, got int32 and int32")
      .dtypes(DType::kInt32);
  op.error({uniform({3}), uniform({3}), {"reduction", "batchmean"}}, kNoBatchmean);
}

OPERATOR_RECORD(soft_margin_loss) {
  // exp magnifies the rounding of a margin z by |z| / 2, and the margins here are at most 8.
  op.dtypes(kFloating).reference(reference_soft_margin_loss).tolerance({.relative = 8});
  const auto targets = [](IntList sizes) { return uniform(sizes, -2, 2); };
  op.sample({uniform({3, 4}), targets({3, 4})});
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    op.sample({uniform({}), targets({}), mode});
    op.sample({uniform({0, 3}), targets({0, 3}), mode});
    op.sample({uniform({2, 3, 5}), targets({2, 3, 5}), mode});
    op.sample({uniform({3, 4}), targets({3, 1}), mode});
    op.sample({uniform({5}), targets({}), mode});
    op.sample({uniform({5}), targets({5}).as(DType::kFloat64), mode});
    op.sample({uniform({4}), literal({1, -1, -1, 1}).as(DType::kInt64), mode});
    op.sample({literal({0, 0, 2, -1}), literal({1, 0, 0, 1}), mode});
    op.sample({literal({1, kNaN, 1, kNaN}), literal({1, 1, kNaN, 0}), mode});
  }
  op.sample({uniform({301, 150}), targets({301, 150})}).dtypes(DType::kFloat32);
  op.sample({uniform({301, 150}), targets({150}), {"reduction", "none"}}).dtypes(DType::kBFloat16);
  op.error({uniform({4}), uniform({4, 1})},
           "target must broadcast to the shape of input, [4], got [4, 1]");
  op.error({uniform({3}).as(DType::kInt64), uniform({3})},
           "input must be floating point, got int64");
  op.error({uniform({3}), uniform({3}), {"reduction", "batchmean"}}, kNoBatchmean);
}

OPERATOR_RECORD(l1_loss) {
  op.dtypes(kNumeric).reference(reference_l1_loss).tolerance({.relative = 4});
  op.sample({literal({3, 1, 9}), literal({1, 2, 4}), {"reduction", "none"}});
  op.sample({literal({3, 1, 9}), literal({1, 2, 4}), {"reduction", "sum"}});
  op.sample({literal({3, 2, 9}), literal({1, 1, 4}), {"weight", literal({1, 0, 2})}});
  weighted_regression_samples(op);
  op.error({uniform({3}), uniform({3})},
           "input or target must be floating point for a mean, got int32 and int32")
      .dtypes(DType::kInt32);
  op.error({uniform({3}), uniform({3}), {"reduction", "batchmean"}}, kNoBatchmean)
      .dtypes(DType::kInt32);
}

OPERATOR_RECORD(smooth_l1_loss) {
  op.dtypes(kFloating).reference(reference_smooth_l1_loss).tolerance({.relative = 4});
  op.sample({uniform({3, 4}), uniform({3, 4})});
  regression_samples(op);
  for (const double beta : {0.0, 2.5}) {
    usual_samples(op, Record::kUsualRange, Record::kUsualRange, Argument("beta", beta));
  }
  op.sample({uniform({5}).as(DType::kInt32), uniform({5})});
  op.error({uniform({3}), uniform({3}), {"beta", -1.0}}, "beta must be at least 0, got -1");
  op.error({uniform({3}), uniform({3}), {"beta", kNaN}}, "beta must be at least 0");
}

OPERATOR_RECORD(huber_loss) {
  op.dtypes(kFloating).reference(reference_huber_loss).tolerance({.relative = 4});
  op.sample({uniform({3, 4}), uniform({3, 4})});
  weighted_regression_samples(op);
  usual_samples(op, Record::kUsualRange, Record::kUsualRange, Argument("delta", 2.5));
  op.sample({literal({3, -kInf}), literal({1, 0}), {"reduction", "none"}, {"delta", kInf}});
  op.error({uniform({3}), uniform({3}), {"delta", 0.0}}, "delta must be positive, got 0");
  op.error({uniform({3}).as(DType::kInt64), uniform({3})},
           "input must be floating point, got int64");
}

OPERATOR_RECORD(poisson_nll_loss) {
  // The parts of a term, which reach 8 here, have both signs.
  op.reference(reference_poisson_nll_loss).tolerance({.relative = 4, .absolute = 8});
  const Record::Range counts = {.low = 0, .high = 4};
  for (const bool full : {false, true}) {
    const Argument stirling("full", full);
    const Argument rates("log_input", false);
    usual_samples(op, {.low = -2, .high = 2}, counts, stirling);
    usual_samples(op, {.low = 0.2, .high = 4}, counts, stirling, rates, Argument("eps", 0.125));
    op.sample({uniform({3, 4}, -2, 2), uniform({3, 4}, 0, 4), stirling});
    op.sample({uniform({4}, 1, 3), literal({0, 1, 2, 3}).as(DType::kInt64), stirling, rates});
  }
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    op.sample({uniform({4, 1}, -2, 2), uniform({3}, 0, 4), mode}).dtypes(kFloating);
    op.sample({uniform({5}, -2, 2), literal(2).as(DType::kFloat64), mode}).dtypes(kFloating);
    op.sample({literal({1, kNaN, 1}), literal({1, 0, kNaN}), mode}).dtypes(kFloating);
  }
  op.error({uniform({5, 4}), uniform({5})}, "target must broadcast with input [5, 4], got [5]");
  op.error({uniform({3}), uniform({3}), {"reduction", "batchmean"}}, kNoBatchmean);
}

OPERATOR_RECORD(binary_cross_entropy) {
  op.dtypes(kFloating).reference(reference_binary_cross_entropy).tolerance({.relative = 4});
  binary_cross_entropy_samples(op, {.low = 0.05, .high = 0.95});
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    const Input halves = literal({0.5, 0.5});
    op.sample({literal({0, 0, 1, 1, 0, 1e-6}), literal({0, 1, 0, 1, 0.5, 0}), mode}).not_smooth();
    op.sample({halves, halves, mode, {"weight", literal({1, kNaN})}});
    op.error({literal({0.5, 1.5}), halves, mode, {"weight", literal({1, 0})}},
             "the elements of input must be in [0, 1], got 1.5");
    op.error({literal({kNaN, 0}), halves, mode}, "the elements of input must be in [0, 1]");
    op.error({halves, literal({-0.25, 1}), mode},
             "the elements of target must be in [0, 1], got -0.25");
  }
  op.error({literal(0.5), literal(0.5).as(DType::kFloat64)},
           "target must have the dtype of input, float32, got float64");
}

OPERATOR_RECORD(binary_cross_entropy_with_logits) {
  // The logarithm is within 3 ULP, and up to three factors follow.
  op.dtypes(kFloating)
      .reference(reference_binary_cross_entropy_with_logits)
      .tolerance({.relative = 6});
  binary_cross_entropy_samples(op, Record::kUsualRange);
  for (const char* const reduction : kReductions) {
    const Argument mode("reduction", reduction);
    const Input targets = uniform({3, 4}, 0, 1);
    op.sample({uniform({3, 4}), targets, mode, weights({4}, "pos_weight")});
    op.sample({uniform({3, 4}), targets, weights({3, 1}), mode, weights({3, 4}, "pos_weight")});
    op.sample({uniform({3, 4}), targets.as(DType::kFloat64), mode});
    op.sample({uniform({3, 4}).as(DType::kFloat64), targets, mode});
    op.sample({literal({0, 0, 30, -30}), literal({0, 1, 1, 0}), mode});
    op.sample({literal({1, kNaN, 1}), literal({1, 0, kNaN}), mode});
  }
  op.error({uniform({3}), uniform({3}), weights({2}, "pos_weight")},
           "pos_weight must broadcast to the shape of input, [3], got [2]");
  op.error({uniform({3}), uniform({3}).as(DType::kInt64)},
           "target must be floating point, got int64");
}

OPERATOR_RECORD(kl_div) {
  // log(target) - input cancels, and the terms have both signs.
  op.dtypes(kFloating).reference(reference_kl_div).tolerance({.relative = 4, .absolute = 4});
  const Record::Range logs = {.low = -4, .high = 0};
  const auto inputs = [](IntList sizes) { return uniform(sizes, -4, 0); };
  const auto targets = [](IntList sizes) { return uniform(sizes, 0.1, 1); };
  op.sample({inputs({3, 4}), targets({3, 4})});
  usual_samples(op, logs, {.low = 0.1, .high = 1});
  usual_samples(op, logs, logs, Argument("log_target", true));
  for (const char* const reduction : {"none", "mean", "sum", "batchmean"}) {
    const Argument mode("reduction", reduction);
    op.sample({inputs({3, 4}), targets({4}), mode});
    op.sample({inputs({3}), targets({2, 3}), mode, {"log_target", true}});
    op.sample({inputs({}), targets({2, 3}), mode});
    op.sample({inputs({0, 3}), targets({3}), mode});
    op.sample({inputs({5}), targets({5}).as(DType::kFloat64), mode});
    op.sample({literal({-1, kNaN, -1, -kInf}), literal({0, 1, -1, 1}), mode});
  }
  op.error({inputs({5, 4}), targets({5})}, "target must broadcast with input [5, 4], got [5]");
  op.error({inputs({3}), targets({3}).as(DType::kInt64)},
           "target must be floating point, got int64");
}

}  // namespace
}  // namespace tessera::harness
