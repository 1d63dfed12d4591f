// var, std, logsumexp, vector_norm and prod. The references lean on the range of long double.

#include <cmath>

#include "tessera/tests/ops/reduction/reduced_lines.h"

namespace tessera::harness {
namespace {

Input any_numbers(const Ints& sizes) { return uniform(sizes); }

Real total(const Line& line, absl::FunctionRef<Real(Real)> term) {
  Real sum = 0;
  for (const Real x : line) sum += term(x);
  return sum;
}

void describe_spread(Record op, Real power) {
  op.dtypes(kFloating).tolerance({.relative = 4}).reference([=](const Call& call) {
    const Array input = call.array("input");
    const Real correction = call.has("correction") ? call.real("correction") : 1;
    return reduce_lines(input, call, input.dtype(), [&](const Line& line) {
      const auto count = static_cast<Real>(line.size());
      const Real mean = total(line, [](Real x) { return x; }) / count;
      const Real squares = total(line, [&](Real x) { return (x - mean) * (x - mean); });
      return std::pow(squares / std::max<Real>(count - correction, 0), power);
    });
  });
  for_each_line_shape(any_numbers, [&](const Input& x, int dim) {
    return op.sample({x, dim, {"correction", 0.5}});
  });
  op.sample({uniform({3, 4})});
  op.sample({uniform({3, 4, 5}), {0, -1}, {"correction", 0}, {"keepdim", true}});
  op.sample({uniform({0, 3}), 0});
  op.sample({literal({{1, kInf, 2}, {1, kNaN, 2}, {0.1, 0.1, 0.1}, {1, 2, 4}}), 1});
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
}

OPERATOR_RECORD(var) { describe_spread(op, 1); }
OPERATOR_RECORD(std) { describe_spread(op, 0.5); }

OPERATOR_RECORD(logsumexp) {
  // The largest element and the logarithm may cancel.
  op.tolerance({.relative = 2, .absolute = 2}).reference([](const Call& call) {
    const Array input = call.array("input");
    return reduce_lines(input, call, to_floating(input.dtype()), [](const Line& line) {
      return std::log(total(line, [](Real x) { return std::exp(x); }));
    });
  });
  for_each_line_shape(any_numbers, [&](const Input& x, int dim) { return op.sample({x, dim}); });
  op.sample({uniform({3, 4, 5}), {0, -1}, true});
  op.sample({uniform({3, 4}), Ints{}});
  op.sample({uniform({0, 3}), 0});
  op.sample({literal({{1000, 1002}, {-1000, -1004}}), 1});
  op.sample({literal({{1, kInf}, {kInf, kInf}, {-kInf, -kInf}, {-kInf, 2}, {kNaN, kInf}}), 1})
      .dtypes(kFloating);
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
}

Real norm_of(const Line& line, Real ord) {
  if (ord == 0) return total(line, [](Real x) -> Real { return x != 0 ? 1 : 0; });
  if (!std::isinf(ord)) {
    return std::pow(total(line, [&](Real x) { return std::pow(std::abs(x), ord); }), 1 / ord);
  }
  Real best = std::abs(line[0]);
  for (const Real x : line) {
    if (std::isnan(x) || (ord > 0 ? std::abs(x) > best : std::abs(x) < best)) best = std::abs(x);
  }
  return best;
}

OPERATOR_RECORD(vector_norm) {
  op.dtypes(kFloating).tolerance({.relative = 4}).reference([](const Call& call) {
    const Array x = call.array("x");
    return reduce_lines(x, call, call.dtype("dtype", x.dtype()),
                        [&](const Line& line) { return norm_of(line, call.real("ord")); });
  });
  for_each_line_shape(any_numbers, [&](const Input& x, int dim) { return op.sample({x, 2, dim}); });
  for (const double ord : {0.0, 0.5, 1.0, 1.5, 3.0, -2.0, kInf, -kInf}) {
    op.sample({literal({{1, -2, 0.5}, {-3, 0.75, 2.5}}), ord, 1, true});
    op.sample({uniform({4, 75}), ord, 1}).not_smooth();
    op.sample({literal({{-3}, {0.5}}), ord, 1});
    op.sample({literal({{0, 0}, {0, -2}, {kInf, 2}, {kNaN, 2}, {kInf, -kInf}}), ord, 1});
  }
  op.sample({uniform({3, 4})});
  // With gaps between them, rows of this length are mapped one by one.
  for (const int dim : {0, 1}) op.sample({uniform({9, 301}), 3, dim}).dtypes(DType::kFloat32);
  op.sample({uniform({3, 4, 5}), 3, {0, -1}, {"dtype", DType::kFloat64}});
  op.sample({uniform({0, 3}), 2, 0});
  op.error({uniform({0, 3}), kInf, 0}, "x must not be empty in a reduced dimension");
  op.error({uniform({0, 3}), -1}, "x must not be empty in a reduced dimension");
  op.error({uniform({3}), {"dtype", DType::kFloat16}},
           "dtype must hold every value of x, which is float32, got float16");
}

OPERATOR_RECORD(prod) {
  op.reference([](const Call& call) {
    const Array input = call.array("input");
    const DType dtype =
        call.dtype("dtype", is_floating_point(input.dtype()) ? input.dtype() : DType::kInt64);
    return reduce_lines(input.cast(dtype), call, dtype, [](const Line& line) {
      Real product = 1;
      for (const Real x : line) product *= x;
      return product;
    });
  });
  // Each of up to 150 multiplications rounds. Only float32 has wider ones to absorb that.
  op.tolerance(DType::kFloat64, {.relative = 16});
  const auto near_one = [](const Ints& sizes) { return uniform(sizes, 0.75, 1.25); };
  for_each_line_shape(near_one, [&](const Input& x, int dim) { return op.sample({x, dim}); });
  for (const std::int64_t length : {5, 12, 13}) {
    op.sample({near_one({length, 90}), 0}).dtypes(kFloating);
    op.sample({near_one({90, length}), 1}).dtypes(kFloating);
  }
  // Either half of a column is far outside the range of float32.
  const auto seesaw = [](IntList at) { return at[0] < 6 ? 0x1p120 : 0x1p-120; };
  op.sample({computed({12, 9}, seesaw).constant(), 0})
      .dtypes(DTypeSet(DType::kFloat32) | DType::kBFloat16);
  op.sample({uniform({2, 3})});
  op.sample({uniform({3, 4}, 1, 4), 1, true});
  op.sample({uniform({0, 3}), 0});
  op.sample({literal(0)});
  op.sample({literal({{2, 0}, {-3, 1.5}})});
  op.sample(
      {literal({{2, 0, 3, -1, 0.5}, {0, 4, 0, 2, 1}, {0, 0, 0, 2, 3}, {1, 2, 3, 2, -1}}), -1});
  op.sample({literal({{0, kInf}, {-2, kInf}, {kNaN, 0}}), 1}).dtypes(kFloating);
  op.sample({uniform({3, 4}, 1, 4), 0, {"dtype", DType::kFloat64}});
  op.sample({uniform({3, 4}, 1, 4), 0, {"dtype", DType::kInt32}});
  op.sample({literal({{1, 0.5}, {0, 2}}), 1, {"dtype", DType::kBool}});
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
}

}  // namespace
}  // namespace tessera::harness
