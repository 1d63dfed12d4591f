#include "tessera/tests/ops/sequence/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tessera/tests/harness/lines.h"

namespace tessera::harness {

Array plain_cumsum(const Array& x, std::int64_t dim, bool reverse) {
  Array result = x;
  for (Ints line : lines_of(x, dim)) {
    if (reverse) std::ranges::reverse(line);
    Real sum = 0;
    for (const std::int64_t at : line) result[at] = sum += x[at];
  }
  return is_floating_point(x.dtype()) ? result : result.cast(x.dtype());
}

std::vector<Array> plain_sort(const Array& x, std::int64_t dim, bool descending,
                              std::int64_t count) {
  Ints sizes = x.sizes();
  if (count >= 0 && x.dim() > 0) sizes[x.wrap(dim)] = count;
  Array values(sizes, x.dtype());
  Array indices(sizes, DType::kInt64);
  const auto less = [](Real a, Real b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  const std::vector<Ints> sources = lines_of(x, dim);
  const std::vector<Ints> targets = lines_of(values, dim);
  for (std::size_t line = 0; line < targets.size(); ++line) {
    const Ints& source = sources[line];
    Ints order(source.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
      return descending ? less(x[source[b]], x[source[a]]) : less(x[source[a]], x[source[b]]);
    });
    for (std::size_t i = 0; i < targets[line].size(); ++i) {
      values[targets[line][i]] = x[source[order[i]]];
      indices[targets[line][i]] = order[i];
    }
  }
  return {values, indices};
}

}  // namespace tessera::harness
