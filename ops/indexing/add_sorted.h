// Adding rows of floats to a table, grouped by the row that they go to.
//
// Each row of the table is then read and written once, by one thread, however many indices name it.
// A large group is cut into pieces whose sums are added up in the same way, so that it is shared
// out too, and its rounding error grows with the logarithm of its size.

#pragma once

#include <cstdint>

#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

struct Grouping {
  std::int64_t skipped_row = -1;  // of the table: nothing is added to it
  bool averaged = false;          // adds the mean of each group rather than its sum
};

// Uses the first column of the index for whole rows. Returns false, having changed nothing, if an
// index is out of range.
bool add_sorted(const IndexedPlane& plane, Grouping grouping = {});

// Sets `count` elements to the number that adding leaves every other alone: 0, or -0 for floats.
void clear_sums(void* sums, DType dtype, std::int64_t count);

}  // namespace tessera::internal
