// gather and scatter_add, element by element.

#pragma once

#include <cstdint>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

inline Array at_least_1d(const Array& array) {
  return array.dim() == 0 ? array.reshaped({1}) : array;
}

// Calls `visit` with each position of `index`, and the position in `table` that it names.
inline void for_each_indexed(const Array& table, std::int64_t dim, const Array& index,
                             absl::FunctionRef<void(IntList position, IntList target)> visit) {
  Ints target;
  for_each_index(index.sizes(), [&](IntList position) {
    const auto picked = static_cast<std::int64_t>(index.at(position));
    target.assign(position.begin(), position.end());
    target[table.wrap(dim)] = picked < 0 ? picked + table.size(dim) : picked;
    visit(position, target);
  });
}

inline Array plain_gather(const Array& input, std::int64_t dim, const Array& index) {
  const Array table = at_least_1d(input);
  Array result(at_least_1d(index).sizes(), input.dtype());
  for_each_indexed(table, dim, at_least_1d(index), [&](IntList position, IntList target) {
    result.at(position) = table.at(target);
  });
  return result.reshaped(index.sizes());
}

inline Array plain_scatter_add(const Array& input, std::int64_t dim, const Array& index,
                               const Array& src) {
  const Array values = at_least_1d(src);
  Array result = at_least_1d(input);
  for_each_indexed(result, dim, at_least_1d(index), [&](IntList position, IntList target) {
    result.at(target) += values.at(position);
  });
  return result.reshaped(input.sizes());
}

}  // namespace tessera::harness
