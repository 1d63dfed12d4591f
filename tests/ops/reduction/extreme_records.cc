// The reductions that compare or count, and so are exact.

#include <cmath>

#include "tessera/tests/ops/reduction/reduced_lines.h"

namespace tessera::harness {
namespace {

// `sign` is 1 for the largest element, and -1 for the smallest.
std::size_t position_of_extreme(const Line& line, int sign) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < line.size() && !std::isnan(line[best]); ++i) {
    if (std::isnan(line[i]) || sign * line[i] > sign * line[best]) best = i;
  }
  return best;
}

Array extreme_values(const Call& call, int sign) {
  const Array input = call.array("input");
  return reduce_lines(input, call, input.dtype(),
                      [&](const Line& line) { return line[position_of_extreme(line, sign)]; });
}

Array extreme_indices(const Call& call, int sign) {
  return reduce_lines(call.array("input"), call, DType::kInt64, [&](const Line& line) {
    return static_cast<Real>(position_of_extreme(line, sign));
  });
}

// Whole numbers, which are the same in every floating-point dtype, and so tie in the same places.
// Only the larger tensors have ties.
Input whole_numbers(const Ints& sizes) {
  return computed(sizes, [&](IntList at) {
    std::int64_t place = 0;
    for (std::size_t d = 0; d < at.size(); ++d) place = place * sizes[d] + at[d];
    return static_cast<Real>((place * 89 + 31) % 211 - 105);
  });
}

Input special_values() {
  return literal({{1, kNaN, 2, kNaN}, {-kInf, -kInf, -kInf, -kInf}, {0, kInf, -kInf, kInf}});
}

void add_line_samples(Record op) {
  op.tolerance(kExact);
  for_each_line_shape(whole_numbers, [&](const Input& x, int dim) { return op.sample({x, dim}); });
  op.sample({whole_numbers({3, 4}), 1, true});
  op.sample({whole_numbers({3, 1, 4}), 1});
  op.sample({whole_numbers({})});
  op.sample({whole_numbers({3, 4})});
  op.sample({uniform({3, 300}, -4, -1), 1}).not_smooth();
  op.sample({uniform({300, 3}, 1, 4), 0}).not_smooth();
  op.sample({special_values(), 0}).dtypes(DType::kFloat32);
  op.sample({special_values(), 1}).dtypes(DType::kFloat64);
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
  op.error({uniform({0, 3}), 0},
           "input must not be empty in a reduced dimension, got shape [0, 3]");
  op.error({uniform({0, 3})}, "input must not be empty in a reduced dimension");
}

void describe_values(Record op, int sign) {
  add_line_samples(op.reference([=](const Call& call) { return extreme_values(call, sign); }));
  op.sample({whole_numbers({3, 4, 5}), {0, -1}});
  op.sample({whole_numbers({2, 3, 4}), Ints{}, true});
}

OPERATOR_RECORD(amax) { describe_values(op, 1); }
OPERATOR_RECORD(amin) { describe_values(op, -1); }

void describe_indices(Record op, int sign) {
  op.dtypes(kNumeric).reference([=](const Call& call) { return extreme_indices(call, sign); });
  add_line_samples(op);
  op.sample({uniform({3, 4, 5}), std::nullopt, true});
}

OPERATOR_RECORD(argmax) { describe_indices(op, 1); }
OPERATOR_RECORD(argmin) { describe_indices(op, -1); }

void describe_both(Record op, int sign) {
  op.reference([=](const Call& call) -> Results {
    if (call.has("other")) {
      return elementwise(
          [=](Real a, Real b) { return position_of_extreme({a, b}, sign) == 0 ? a : b; })(call);
    }
    if (!call.has("dim")) return extreme_values(call, sign);
    return std::vector{extreme_values(call, sign), extreme_indices(call, sign)};
  });
  add_line_samples(op);
  op.sample({uniform({3, 4}), uniform({4})});
}

OPERATOR_RECORD(max) { describe_both(op, 1); }
OPERATOR_RECORD(min) { describe_both(op, -1); }

Real count_of(const Line& line) {
  return static_cast<Real>(std::ranges::count_if(line, [](Real x) { return x != 0; }));
}

// Mostly `usual`, so that long lines come out either way.
void add_truth_samples(Record op, bool usual) {
  const auto input = [=](const Ints& sizes) {
    return uniform(sizes, 0, 64).mapped([=](Real x) -> Real { return (x >= 1) == usual ? 2 : 0; });
  };
  for_each_line_shape(input, [&](const Input& x, int dim) { return op.sample({x, dim}); });
  op.sample({input({})});
  op.sample({input({9, 10})});
  op.sample({input({3, 40, 5}), {0, -1}});
  op.sample({input({9, 10}), Ints{}});
  op.sample({input({0, 3}), 0});
  op.sample({literal({{0, kNaN}, {-0.0, 0}, {0.25, -kInf}, {256, 256}}), 1});
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
}

void describe_truth(Record op, bool of_all) {
  op.reference([=](const Call& call) {
    const Array input = call.array("input");
    const DType dtype = input.dtype() == DType::kUInt8 ? DType::kUInt8 : DType::kBool;
    if (call.has("dim") && dims_of(call).empty()) {
      return map(input, dtype, [](Real x) -> Real { return x != 0 ? 1 : 0; });
    }
    return reduce_lines(input, call, dtype, [&](const Line& line) -> Real {
      return count_of(line) >= (of_all ? static_cast<Real>(line.size()) : 1) ? 1 : 0;
    });
  });
  add_truth_samples(op, of_all);
  op.sample({uniform({3, 4}, 0, 1), {0, 1}, true});
  op.sample({uniform({3, 4}, 0, 1), {"keepdim", true}});
}

OPERATOR_RECORD(all) { describe_truth(op, true); }
OPERATOR_RECORD(any) { describe_truth(op, false); }

OPERATOR_RECORD(count_nonzero) {
  op.reference([](const Call& call) {
    return reduce_lines(call.array("input"), call, DType::kInt64, count_of);
  });
  add_truth_samples(op, true);
}

}  // namespace
}  // namespace tessera::harness
