// The indexing operators, element by element.

#pragma once

#include <cstdint>
#include <vector>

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

// Visits positions in row-major order, so the last along `dim` comes last.
inline Array plain_scatter(const Array& input, std::int64_t dim, const Array& index,
                           absl::FunctionRef<Real(Real old, IntList position)> update) {
  Array result = at_least_1d(input);
  for_each_indexed(result, dim, at_least_1d(index), [&](IntList position, IntList target) {
    result.at(target) = update(result.at(target), position);
  });
  return result.reshaped(input.sizes());
}

// A list of indices along `dim`, repeated along the other dimensions of `input`.
inline Array plain_spread(const Array& input, std::int64_t dim, const Array& list) {
  Ints sizes = input.sizes();
  if (sizes.empty()) return list.reshaped({});
  sizes[input.wrap(dim)] = list.numel();
  return generate(sizes, list.dtype(), [&](IntList at) { return list[at[input.wrap(dim)]]; });
}

inline Array plain_index_add(const Array& input, std::int64_t dim, const Array& index,
                             const Array& source, Real alpha) {
  return plain_scatter_add(input, dim, plain_spread(input, dim, index),
                           map(source, source.dtype(), [&](Real x) { return alpha * x; }));
}

inline Array plain_masked_select(const Array& input, const Array& mask) {
  const Ints sizes = broadcast_sizes(input.sizes(), mask.sizes());
  const Array all = input.broadcast_to(sizes);
  const Array wanted = mask.broadcast_to(sizes);
  std::vector<Real> picked;
  for (std::int64_t i = 0; i < all.numel(); ++i) {
    if (wanted[i] != 0) picked.push_back(all[i]);
  }
  return generate(std::ssize(picked), input.dtype(), [&](IntList at) { return picked[at[0]]; });
}

inline Array plain_nonzero(const Array& input) {
  Ints found;
  std::int64_t count = 0;
  for_each_index(input.sizes(), [&](IntList at) {
    if (input.at(at) == 0) return;
    found.insert(found.end(), at.begin(), at.end());
    ++count;
  });
  return generate({count, input.dim()}, DType::kInt64,
                  [&](IntList at) { return found[at[0] * input.dim() + at[1]]; });
}

}  // namespace tessera::harness
