// The reference of any reduction, from what it makes of the elements that it combines.

#pragma once

#include <algorithm>
#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {

using Line = std::vector<Real>;

// The call's `dim`, whether that is None, one or several.
inline Ints dims_of(const Call& call) {
  if (!call.has("dim")) return {};
  return call.is_list("dim") ? call.ints("dim") : Ints{call.integer("dim")};
}

// `combine` gets the elements of each result in row-major order.
inline Array reduce_lines(const Array& input, const Call& call, DType dtype,
                          absl::FunctionRef<Real(const Line&)> combine) {
  const Ints dims = dims_of(call);
  Ints kept;
  Ints squeezed;
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    const bool reduced =
        dims.empty() || std::ranges::any_of(dims, [&](auto e) { return input.wrap(e) == d; });
    kept.push_back(reduced ? 1 : input.size(d));
    if (!reduced) squeezed.push_back(input.size(d));
  }
  Array results(call.has("keepdim") && call.flag("keepdim") ? kept : squeezed, dtype);
  std::vector<Line> lines(results.numel());
  std::int64_t place = 0;
  for_each_index(input.sizes(), [&](IntList at) {
    std::int64_t target = 0;
    for (std::size_t d = 0; d < at.size(); ++d) target = target * kept[d] + at[d] % kept[d];
    lines[target].push_back(input[place++]);
  });
  for (std::int64_t i = 0; i < results.numel(); ++i) results[i] = combine(lines[i]);
  return results;
}

// Shapes that reach each loop of the driver, for an operator that takes a single `dim`. `input`
// makes a tensor of given sizes, and `add` makes a sample of it and a dimension.
template <typename MakeInput, typename Add>
void for_each_line_shape(const MakeInput& input, const Add& add) {
  add(input(Ints{}), -1);
  add(input(Ints{5}), 0);
  add(input(Ints{3, 4}), 0);
  add(input(Ints{3, 4, 5}), -2);
  add(input(Ints{0, 3}), 1);
  add(input(Ints{37, 75}), 0);
  add(input(Ints{37, 75}), 1);
  add(input(Ints{150, 3}), 0);
  add(input(Ints{150, 3}), 1);
  add(input(Ints{301, 150}), 0).dtypes(DType::kFloat32);
}

}  // namespace tessera::harness
