#include <cstdint>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/solve/plain_solve.h"

namespace tessera::harness {
namespace {

constexpr DTypeSet kDTypes = DTypeSet(DType::kFloat32) | DType::kFloat64;

// Every element goes through n steps of elimination, each with a rounding or two.
constexpr Tolerance kTolerance = {.absolute = 16};
constexpr Tolerance kGradientTolerance = {.absolute = 64};

// The generic test of strides also expands rows and columns, which makes a matrix singular. Those
// that must be invertible get their other layouts in solve_test.cc.
Sample invertible(Sample sample) { return sample.contiguous_only(); }

void describe_square(Record op, bool must_be_invertible) {
  const auto sample = [&](IntList batch, std::int64_t n) {
    const Sample added = op.sample({well_conditioned(batch, n)});
    if (must_be_invertible && n > 1) invertible(added);
  };
  op.dtypes(kDTypes).tolerance(kTolerance).gradient_tolerance(kGradientTolerance);
  for (const std::int64_t n : {0, 1, 2, 3, 4, 5}) sample({2, 3}, n);
  sample({}, 3);
  sample({0}, 3);
  sample({}, 17);
  sample({4001}, 3);
  sample({30}, 35);
  op.error({uniform({})}, "A must have shape [..., n, n], got []");
  op.error({uniform({2, 3})}, "A must have shape [..., n, n], got [2, 3]");
}

OPERATOR_RECORD(inv) {
  op.reference([](const Call& call) { return plain_inverse(call.array("A")); });
  describe_square(op, /*must_be_invertible=*/true);
  invertible(op.sample({well_conditioned({}, 200)})).dtypes(DType::kFloat32);
  op.error({literal({{1, 2}, {2, 4}})}, "A must be invertible, got a singular matrix");
}

OPERATOR_RECORD(det) {
  op.reference([](const Call& call) { return plain_determinant(call.array("A")); });
  describe_square(op, /*must_be_invertible=*/false);
  // Of rank n - 1, n - 2 and less, where the derivatives are still smooth.
  op.sample({literal({{{1, 2}, {2, 4}}, {{0, 0}, {0, 0}}, {{0, 1}, {0, 3}}})});
  op.sample({literal({{{1, 2, 3}, {2, 4, 6}, {1, 0, 1}},
                      {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
                      {{1, 2, -1}, {2, 4, -2}, {3, 6, -3}},
                      {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}})});
  op.sample({literal({{1, 0, 2, 1}, {0, 1, 1, 0}, {1, 1, 3, 1}, {2, 1, 5, 2}})});
  op.sample({literal({{0}})});
}

Array reference_solve(const Call& call) {
  const Array inverse = plain_inverse(call.array("A"));
  const Array b = call.array("B");
  if (!call.flag("left")) return plain_product(b, inverse);
  Ints sizes = b.sizes();
  if (b.dim() > 1 && IntList(sizes) != IntList(inverse.sizes()).first(inverse.dim() - 1)) {
    return plain_product(inverse, b);
  }
  sizes.push_back(1);
  const Array columns = plain_product(inverse, b.reshaped(sizes));
  return columns.reshaped(IntList(columns.sizes()).first(columns.dim() - 1));
}

OPERATOR_RECORD(solve) {
  op.dtypes(kDTypes).reference(reference_solve);
  op.tolerance(kTolerance).gradient_tolerance(kGradientTolerance);
  op.sample({well_conditioned({2, 3}, 1), uniform({3, 1, 4})});
  for (const std::int64_t n : {0, 3, 5}) {
    invertible(op.sample({well_conditioned({2}, n), uniform({2, n, 4})}));
    invertible(op.sample({well_conditioned({2}, n), uniform({2, n})}));
    invertible(op.sample({well_conditioned({2}, n), uniform({n})}));
    invertible(op.sample({well_conditioned({2, 1}, n), uniform({3, n, 2})}));
    invertible(op.sample({well_conditioned({}, n), uniform({3, 2, n}), {"left", false}}));
  }
  invertible(
      op.sample({well_conditioned({2}, 2), uniform({2, 2})}));  // vectors, although it is square
  invertible(op.sample({well_conditioned({}, 3), uniform({3, 0})}));
  invertible(op.sample({well_conditioned({}, 3), uniform({0, 3, 2})}));
  invertible(op.sample({well_conditioned({}, 17), uniform({17})}));
  invertible(op.sample({well_conditioned({4001}, 3), uniform({4001, 3})}));
  invertible(op.sample({well_conditioned({}, 40), uniform({40, 900})}));

  const Input a = well_conditioned({2}, 3);
  op.error({uniform({}), uniform({3})}, "A must have shape [..., n, n], got []");
  op.error({a, uniform({})}, "B must have shape [..., n, k] with n = 3 (the size of A), got []");
  op.error({a, uniform({4})}, "B must have length 3 (the size of A), got shape [4]");
  op.error({a, uniform({3, 4}), {"left", false}}, "B must have shape [..., k, n] with n = 3");
  op.error({a, uniform({2, 3}), {"left", false}}, "B must be matrices if left is false");
  op.error({a, uniform({4, 3, 1})}, "B must have a batch that broadcasts with [2] (that of A)");
  op.error({a, uniform({3}).as(DType::kFloat64)},
           "B must have the dtype of A, float32, got float64");
  op.error({literal({{1, 2}, {3, 6}}), uniform({2})}, "A must be invertible");
  op.error({literal({{1, 2}, {2, 4}}), uniform({0, 2, 1})}, "A must be invertible");
}

}  // namespace
}  // namespace tessera::harness
