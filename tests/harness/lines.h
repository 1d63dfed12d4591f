// For references that work along one dimension.

#pragma once

#include <cstdint>
#include <vector>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// For each line along `dim`, in row-major order, the places of its elements. An empty array has
// none.
inline std::vector<Ints> lines_of(const Array& x, std::int64_t dim) {
  if (x.numel() == 0) return {};
  const std::int64_t length = x.dim() == 0 ? 1 : x.size(dim);
  std::int64_t inner = 1;
  for (std::int64_t d = x.wrap(dim) + 1; d < x.dim(); ++d) inner *= x.size(d);
  std::vector<Ints> lines(x.numel() / length, Ints(length));
  for (std::int64_t line = 0; line < std::ssize(lines); ++line) {
    for (std::int64_t i = 0; i < length; ++i) {
      lines[line][i] = (line / inner * length + i) * inner + line % inner;
    }
  }
  return lines;
}

}  // namespace tessera::harness
