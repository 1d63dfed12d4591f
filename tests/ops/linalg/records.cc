#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kSumTolerance = {.absolute = 4};

Ints joined(Ints sizes, std::int64_t rows, std::int64_t cols) {
  sizes.insert(sizes.end(), {rows, cols});
  return sizes;
}

Array product(const Array& input, const Array& other) {
  const Array a = input.dim() == 1 ? input.reshaped({1, input.size(0)}) : input;
  const Array b = other.dim() == 1 ? other.reshaped({other.size(0), 1}) : other;
  const std::int64_t m = a.size(-2);
  const std::int64_t k = a.size(-1);
  const std::int64_t n = b.size(-1);
  Ints sizes =
      broadcast_sizes(IntList(a.sizes()).first(a.dim() - 2), IntList(b.sizes()).first(b.dim() - 2));
  const Array left = a.broadcast_to(joined(sizes, m, k));
  const Array right = b.broadcast_to(joined(sizes, k, n));
  if (input.dim() > 1) sizes.push_back(m);
  if (other.dim() > 1) sizes.push_back(n);

  Array result(sizes, a.dtype());
  for (std::int64_t place = 0; place < result.numel(); ++place) {
    const std::int64_t row = place / n;
    const std::int64_t column = row / m * k * n + place % n;
    for (std::int64_t i = 0; i < k; ++i) result[place] += left[row * k + i] * right[column + i * n];
  }
  return result;
}

Array reference_mm(const Call& call) { return product(call.array("input"), call.array("mat2")); }

Array reference_addmm(const Call& call) {
  const Array input = call.array("input");
  const auto term = [&](const char* name, Real value) {
    const Real given = call.scalar(name).to<double>();
    const Real factor = is_floating_point(input.dtype()) ? given : std::trunc(given);
    return factor == 0 ? 0 : factor * value;
  };
  const std::vector<Array> operands = call.operands();
  return map(input, product(operands[1], operands[2]), input.dtype(),
             [&](Real x, Real y) { return term("beta", x) + term("alpha", y); });
}

Array reference_linear(const Call& call) {
  Array weight = call.array("weight");
  if (weight.dim() == 2) {
    weight = generate({weight.size(1), weight.size(0)}, weight.dtype(),
                      [&](IntList at) { return weight(at[1], at[0]); });
  }
  Array result = product(call.array("input"), weight);
  if (!call.has("bias")) return result;
  return map(result, call.array("bias"), result.dtype(), [](Real x, Real y) { return x + y; })
      .reshaped(result.sizes());
}

Array reference_bilinear(const Call& call) {
  const Array x = call.array("input1");
  const Array y = call.array("input2");
  const Array weight = call.array("weight");
  const std::int64_t outputs = weight.size(0);
  const std::int64_t rows = weight.size(1);
  const std::int64_t cols = weight.size(2);
  Ints sizes = x.sizes();
  sizes.back() = outputs;
  Array result =
      call.has("bias") ? call.array("bias").broadcast_to(sizes) : Array(sizes, x.dtype());
  for (std::int64_t place = 0; place < result.numel(); ++place) {
    const std::int64_t sample = place / outputs;
    for (std::int64_t i = 0; i < rows * cols; ++i) {
      result[place] += x[sample * rows + i / cols] * weight[place % outputs * rows * cols + i] *
                       y[sample * cols + i % cols];
    }
  }
  return result;
}

OPERATOR_RECORD(matmul) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference([](const Call& call) {
    return product(call.array("input"), call.array("other"));
  });
  op.sample({uniform({5}), uniform({5})});
  op.sample({uniform({3, 5}), uniform({5})});
  op.sample({uniform({5}), uniform({5, 2})});
  op.sample({uniform({3, 5}), uniform({5, 2})});
  op.sample({uniform({2, 3, 4}), uniform({4})});
  op.sample({uniform({4}), uniform({2, 4, 3})});
  op.sample({uniform({2, 3, 4}), uniform({4, 2})});
  op.sample({uniform({3, 4}), uniform({2, 4, 3})});
  op.sample({uniform({3, 4}), uniform({2, 4, 1})});
  op.sample({uniform({2, 1, 2, 3}), uniform({3, 3, 2})});
  op.sample({uniform({2, 3, 1, 2}), uniform({2, 1, 2, 2})});
  op.sample({uniform({4, 3, 70, 9}), uniform({3, 9, 41})}).dtypes(DType::kFloat32);
  op.sample({uniform({0}), uniform({0})});
  op.sample({uniform({0, 2, 3}), uniform({3, 2})});
  op.sample({uniform({1, 2, 3}), uniform({0, 3, 2})});
  op.sample({uniform({2, 2, 0}), uniform({0, 3})});
  op.error({uniform({}), uniform({1})}, "input must have at least 1 dimension");
  op.error({uniform({1}), uniform({})}, "other must have at least 1 dimension");
  op.error({uniform({2, 3}), uniform({4})},
           "other must have 3 rows (the columns of input, of shape [2, 3]), got shape [4]");
  op.error({uniform({2, 2, 3}), uniform({3, 3, 2})},
           "other must have a batch that broadcasts with [2] (that of input), got shape [3, 3, 2]");
  op.error({uniform({3}), uniform({3}).as(DType::kFloat64)},
           "other must have the dtype of input, float32, got float64");
}

OPERATOR_RECORD(mm) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_mm);
  op.sample({uniform({3, 4}), uniform({4, 5})});
  op.sample({uniform({1, 1}), uniform({1, 1})});
  op.sample({uniform({13, 37}), uniform({37, 83})});
  op.sample({uniform({190, 20}), uniform({20, 180})}).dtypes(DType::kFloat32);
  op.sample({literal({{kInf, 1}, {2, 3}}), literal({{0, 1, -1}, {1, 1, 1}})}).dtypes(kFloating);
  op.sample({uniform({0, 4}), uniform({4, 5})});
  op.sample({uniform({3, 0}), uniform({0, 5})});
  op.error({uniform({}), uniform({1, 1})}, "input must have 2 dimensions, got shape []");
  op.error({uniform({2, 3}), uniform({3})}, "mat2 must have 2 dimensions, got shape [3]");
  op.error({uniform({2, 3}), uniform({4, 5})},
           "mat2 must have 3 rows (the columns of input, of shape [2, 3]), got shape [4, 5]");
}

OPERATOR_RECORD(bmm) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_mm);
  op.sample({uniform({2, 3, 4}), uniform({2, 4, 5})});
  op.sample({uniform({3, 1, 9}), uniform({3, 9, 1})});
  op.sample({uniform({2100, 4, 4}), uniform({2100, 4, 3})}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 3, 4}), uniform({0, 4, 5})});
  op.sample({uniform({2, 3, 0}), uniform({2, 0, 5})});
  op.error({uniform({}), uniform({1, 1, 1})}, "input must have 3 dimensions, got shape []");
  op.error({uniform({2, 3, 4}), uniform({1, 4, 5})},
           "mat2 must have a batch of 2 (that of input), got shape [1, 4, 5]");
}

OPERATOR_RECORD(mv) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference([](const Call& call) {
    return product(call.array("input"), call.array("vec"));
  });
  for (const Ints& sizes : {Ints{3, 5}, Ints{1, 1}, Ints{0, 3}, Ints{3, 0}, Ints{203, 171}}) {
    op.sample({uniform(sizes), uniform({sizes[1]}, 0, 4)});
  }
  op.error({uniform({}), uniform({1})}, "input must have 2 dimensions, got shape []");
  op.error({uniform({2, 3}), uniform({3, 1})},
           "vec must have shape [3] (the columns of input, of shape [2, 3]), got [3, 1]");
  op.error({uniform({2, 3}), uniform({3}).as(DType::kFloat64)}, "vec must have the dtype of input");
}

OPERATOR_RECORD(dot) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference([](const Call& call) {
    return product(call.array("input"), call.array("tensor"));
  });
  for (const std::int64_t size : {0, 1, 37}) op.sample({uniform({size}), uniform({size})});
  op.sample({uniform({70001}, 0, 1), uniform({70001}, 0, 1)}).dtypes(DType::kFloat32);
  op.error({uniform({}), uniform({})}, "input must have 1 dimension, got shape []");
  op.error({uniform({3}), uniform({1})}, "tensor must have the shape of input, [3], got [1]");
  op.error({uniform({3}), uniform({3}).as(DType::kInt64)}, "tensor must have the dtype of input");
}

OPERATOR_RECORD(outer) {
  op.reference([](const Call& call) {
    const Array input = call.array("input");
    return map(input.reshaped({input.numel(), 1}), call.array("vec2"),
               promoted_dtype(call.operands()), [](Real x, Real y) { return x * y; });
  });
  op.sample({uniform({3}), uniform({5})});
  op.sample({uniform({3}), uniform({2}).as(DType::kInt16)});
  op.sample({uniform({3}).as(DType::kFloat64), uniform({2})});
  op.sample({uniform({0}), uniform({5})});
  op.sample({uniform({203}), uniform({171})}).dtypes(DType::kFloat32);
  op.error({uniform({}), uniform({3})}, "input must have 1 dimension, got shape []");
  op.error({uniform({3}), uniform({1, 3})}, "vec2 must have 1 dimension, got shape [1, 3]");
}

OPERATOR_RECORD(baddbmm) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_addmm);
  const Input batch1 = uniform({2, 3, 4});
  const Input batch2 = uniform({2, 4, 5});
  for (const Ints& sizes : {Ints{2, 3, 5}, Ints{3, 5}, Ints{2, 1, 1}, Ints{}}) {
    op.sample({uniform(sizes), batch1, batch2, {"beta", 2}, {"alpha", 3}});
  }
  op.sample({literal(kNaN), batch1, batch2, {"beta", 0}}).dtypes(kFloating);
  op.sample({uniform({9, 70, 61}), uniform({9, 70, 5}), uniform({9, 5, 61})})
      .dtypes(DType::kFloat32);
  op.sample({uniform({2, 3, 5}), uniform({2, 3, 0}), uniform({2, 0, 5})});
  op.sample({uniform({5}), uniform({0, 3, 4}), uniform({0, 4, 5})});
  op.error({uniform({3, 3, 5}), batch1, batch2}, "input must broadcast to [2, 3, 5]");
  op.error({uniform({5}), uniform({3, 4}), batch2}, "batch1 must have 3 dimensions");
  op.error({uniform({5}), batch1, uniform({1, 4, 5})}, "batch2 must have a batch of 2");
}

OPERATOR_RECORD(bilinear) {
  // Two sums, one after the other.
  op.dtypes(kNumeric).tolerance({.absolute = 8}).reference(reference_bilinear);
  const Input weight = uniform({2, 3, 4});
  op.sample({uniform({3}), uniform({4}), weight});
  op.sample({uniform({2, 2, 3}), uniform({2, 2, 4}), weight, {"bias", uniform({2})}});
  op.sample({uniform({3, 4}), uniform({3, 1}), uniform({1, 4, 1})});
  op.sample({uniform({0, 3}), uniform({0, 4}), weight});
  op.sample({uniform({2, 0}), uniform({2, 4}), uniform({2, 0, 4}), {"bias", uniform({2})}});
  op.sample({uniform({2, 3}), uniform({2, 4}), uniform({0, 3, 4})});
  op.sample({uniform({9, 37}), uniform({9, 29}), uniform({33, 37, 29})}).dtypes(DType::kFloat32);
  op.error({uniform({}), uniform({}), weight}, "input1 must have at least 1 dimension");
  op.error({uniform({2, 3}), uniform({1, 4}), weight},
           "input2 must have the sizes of input1 but for the last, [2], got shape [1, 4]");
  op.error({uniform({4}), uniform({3}), weight},
           "weight must have shape [out_features, 4, 3] (the last sizes of the inputs), got");
  op.error({uniform({3}), uniform({4}), weight, {"bias", uniform({1})}},
           "bias must have shape [2]");
  op.error({uniform({3}), uniform({4}), weight.as(DType::kFloat64)}, "weight must have the dtype");
}

OPERATOR_RECORD(addmm) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_addmm);
  const Input mat1 = uniform({3, 4});
  const Input mat2 = uniform({4, 5});
  for (const Ints& sizes : {Ints{3, 5}, Ints{5}, Ints{3, 1}, Ints{}}) {
    op.sample({uniform(sizes), mat1, mat2});
  }
  op.sample({uniform({3, 5}), mat1, mat2, {"beta", 2}, {"alpha", 3}});
  op.sample({uniform({5}), mat1, mat2, {"beta", 0.5}, {"alpha", 2.75}});
  op.sample({literal(kNaN), mat1, mat2, {"beta", 0}}).dtypes(kFloating);
  op.sample({uniform({1, 1}), literal({{kNaN, 1}}), uniform({2, 1}), {"alpha", 0}})
      .dtypes(kFloating);
  op.sample({uniform({190, 180}), uniform({190, 20}), uniform({20, 180}), {"beta", -1.5}})
      .dtypes(DType::kFloat32);
  op.sample({uniform({3, 5}), uniform({3, 0}), uniform({0, 5}), {"beta", 2}});
  op.sample({uniform({5}), uniform({0, 4}), mat2});
  op.error({uniform({3}), mat1, mat2},
           "input must broadcast to [3, 5] (the shape of the product), got shape [3]");
  op.error({uniform({1, 3, 5}), mat1, mat2}, "input must broadcast to [3, 5]");
  op.error({uniform({5}).as(DType::kFloat64), mat1, mat2},
           "input must have the dtype of mat1, float32, got float64");
  op.error({uniform({5}), mat1, mat2, {"alpha", 300}}, "alpha must fit in int8, got 300")
      .dtypes(DType::kInt8);
}

OPERATOR_RECORD(linear) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_linear);
  const Input weight = uniform({4, 3});
  op.sample({uniform({2, 3}), weight});
  for (const Ints& sizes : {Ints{3}, Ints{2, 3}, Ints{2, 1, 2, 3}, Ints{0, 3}}) {
    op.sample({uniform(sizes), weight, {"bias", uniform({4})}});
    op.sample({uniform(sizes), uniform({3}), {"bias", uniform({})}});
  }
  op.sample({uniform({3}), weight, {"bias", uniform({1, 4})}});
  op.sample({uniform({2, 2, 3}), weight, {"bias", uniform({2, 1, 4})}});
  op.sample({uniform({2, 0}), uniform({4, 0}), {"bias", uniform({4})}});
  op.sample({uniform({5, 130}), uniform({270, 130}), {"bias", uniform({270})}})
      .dtypes(DTypeSet(DType::kFloat32) | DType::kBFloat16);
  op.error({uniform({}), weight}, "input must have at least 1 dimension");
  op.error({uniform({2, 4}), weight}, "in_features = 4 (the last size of input), got [4, 3]");
  op.error({uniform({2, 3}), uniform({1, 4, 3})}, "weight must have shape [out_features, ");
  op.error({uniform({2, 3}), weight, {"bias", uniform({3})}},
           "bias must broadcast to [2, 4] (the shape of the result), got shape [3]");
  op.error({uniform({2, 3}), weight, {"bias", uniform({4}).as(DType::kFloat64)}},
           "bias must have the dtype of input, float32, got float64");
}

// What `linear` hands to an activation: rounded, or wrapped, to its dtype.
Array stored_linear(const Call& call) {
  const Array sums = reference_linear(call);
  return sums.cast(sums.dtype());
}

void add_activated_samples(Record& op) {
  const Input weight = uniform({4, 3});
  op.sample({uniform({3}), weight});
  op.sample({uniform({2, 2, 3}), weight, {"bias", uniform({4})}});
  op.sample({uniform({0, 3}), weight});
  op.sample({uniform({2, 0}), uniform({4, 0}), {"bias", uniform({4})}});
  // These sums are exact. The tolerance follows the largest result, and an activation may drop the
  // large sums whose rounding it should allow for.
  const auto coarse = [](IntList sizes, double bound) {
    return uniform(sizes, -bound, bound).mapped([](Real x) { return std::round(x * 64) / 64; });
  };
  op.sample({coarse({40, 130}, 4), coarse({270, 130}, 0.1), {"bias", coarse({270}, 4)}})
      .dtypes(DType::kFloat32);
  op.error({uniform({2, 4}), weight}, "in_features = 4 (the last size of input), got [4, 3]");
  op.error({uniform({}), weight}, "input must have at least 1 dimension");
  op.error({uniform({2, 3}), weight.as(DType::kFloat64)}, "weight must have the dtype of input");
}

OPERATOR_RECORD(linear_relu) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference([](const Call& call) {
    const Array sums = stored_linear(call);
    return map(sums, sums.dtype(), [](Real x) { return x < 0 ? 0 : x; });
  });
  add_activated_samples(op);
}

OPERATOR_RECORD(linear_gelu) {
  op.dtypes(kFloating).tolerance(kSumTolerance).reference([](const Call& call) {
    const Array sums = stored_linear(call);
    return map(sums, sums.dtype(), [exact = call.text("approximate") == "none"](Real x) {
      const Real u = std::sqrt(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x);
      return x * (1 + (exact ? std::erf(x / std::numbers::sqrt2_v<Real>) : std::tanh(u))) / 2;
    });
  });
  add_activated_samples(op);
  op.sample({uniform({2, 3}), uniform({4, 3}), {"approximate", "tanh"}});
}

}  // namespace
}  // namespace tessera::harness
