#include <cstdint>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

// Sums the powers of gamma, where the kernel has a recurrence.
Array reference_discounted_cumsum(const Call& call) {
  const Array x = call.array("input");
  const Real gamma = call.real("gamma");
  const std::int64_t direction = call.flag("reverse") ? 1 : -1;
  return generate(x.sizes(), x.dtype(), [&](IntList index) {
    Real sum = 0;
    Real weight = 1;
    for (Ints at(index.begin(), index.end()); at[0] >= 0 && at[0] < x.size(0); at[0] += direction) {
      sum += weight * x.at(at);
      weight *= gamma;
    }
    return sum;
  });
}

OPERATOR_RECORD(discounted_cumsum) {
  // Each step rounds, and terms of both signs cancel.
  op.dtypes(kFloating).reference(reference_discounted_cumsum).tolerance({.absolute = 4});
  for (const bool reverse : {false, true}) {
    op.sample({uniform({7}), 0.9, {"reverse", reverse}});
    op.sample({uniform({5, 2, 19}), 0.5, {"reverse", reverse}});
    op.sample({uniform({12, 3001}), 0.99, {"reverse", reverse}});
  }
  op.sample({uniform({1, 3}), 0.0});
  op.sample({uniform({0, 3}), 1.0});
  op.sample({uniform({3, 0}), 1.0});
  op.error({uniform({}), 0.9}, "input must have at least 1 dimension, got 0");
  op.error({uniform({3}), 1.5}, "gamma must be in [0, 1], got 1.5");
}

}  // namespace
}  // namespace tessera::harness
