// The operators of this family, from their definitions.

#pragma once

#include <cstdint>
#include <vector>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// The result has the dtype of `x`.
Array plain_cumsum(const Array& x, std::int64_t dim, bool reverse = false);

// The first `count` values of each line in stable order, or all if that is negative, and their
// indices.
std::vector<Array> plain_sort(const Array& x, std::int64_t dim, bool descending,
                              std::int64_t count = -1);

}  // namespace tessera::harness
