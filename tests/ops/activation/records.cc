#include <cmath>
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

OPERATOR_RECORD(sigmoid) {
  op.reference(elementwise([](Real x) { return 1 / (1 + std::exp(-x)); }, ResultType::kToFloating));
  op.tolerance({.relative = 3}).unary_samples({.low = -8, .high = 8});
  op.sample({uniform({50}, -105, -80)}).dtypes(kFloating);
  op.sample({special_values()});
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
