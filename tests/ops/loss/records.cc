#include <cmath>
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

Array reference_mse_loss(const Call& call) {
  const Array input = call.array("input");
  const Array target = call.array("target");
  const auto square = [](Real x, Real y) { return (x - y) * (x - y); };
  const Array errors = map(input, target, promote_types(input.dtype(), target.dtype()), square);
  if (!call.has("weight")) return reduced(errors, call, errors.numel());
  const Array weight = call.array("weight");
  const auto weigh = [](Real error, Real w) { return w == 0 ? 0 : error * w; };
  return reduced(map(errors, weight, promoted_dtype({errors, weight}), weigh), call,
                 total_of(weight));
}

Array reference_soft_margin_loss(const Call& call) {
  const Array input = call.array("input");
  const Array terms = map(input, call.array("target"), input.dtype(),
                          [](Real x, Real y) { return std::log1p(std::exp(-x * y)); });
  return reduced(terms, call, terms.numel());
}

OPERATOR_RECORD(mse_loss) {
  op.dtypes(kFloating).reference(reference_mse_loss).tolerance({.relative = 4});
  op.sample({uniform({3, 4}), uniform({3, 4})});
  for (const char* const reduction : {"none", "mean", "sum"}) {
    const Argument mode("reduction", reduction);
    const auto weight = [](IntList sizes) { return Argument("weight", uniform(sizes, 0.5, 2)); };
    op.sample({uniform({}), uniform({}), mode});
    op.sample({uniform({0, 3}), uniform({0, 3}), mode});
    op.sample({uniform({2, 3, 5}), uniform({2, 3, 5}), mode});
    op.sample({uniform({4, 1}), uniform({4}), mode});
    op.sample({uniform({5}), uniform({}).as(DType::kFloat64), mode});
    op.sample({uniform({5}), uniform({5}).as(DType::kInt64), mode});
    // A lone weight cancels out of the mean. Its gradient is then 0 only if nothing is rounded.
    op.sample({literal(3), literal(0.5), mode, {"weight", literal(2)}});
    op.sample({uniform({3, 7}), uniform({3, 7}), mode, weight({3, 7})});
    op.sample({uniform({4}), uniform({3, 4}), mode, weight({4})});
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
}

OPERATOR_RECORD(soft_margin_loss) {
  // exp magnifies the rounding of a margin z by |z| / 2, and the margins here are at most 8.
  op.dtypes(kFloating).reference(reference_soft_margin_loss).tolerance({.relative = 8});
  const auto targets = [](IntList sizes) { return uniform(sizes, -2, 2); };
  op.sample({uniform({3, 4}), targets({3, 4})});
  for (const char* const reduction : {"none", "mean", "sum"}) {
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
}

}  // namespace
}  // namespace tessera::harness
