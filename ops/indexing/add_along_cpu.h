// The kernels behind add_along.

#pragma once

#include <cstdint>

#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

// Adds the values to the table in place. They have one dtype, which is no 16-bit float, or else
// float32 is added to float64. Returns false as soon as an index is out of range.
template <typename Isa>
bool add_plane_cpu(Isa, const IndexedPlane& plane);

// A row of the values, and the row of the table that it goes to.
struct IndexedPair {
  std::int64_t target;
  std::int64_t source;
};

// Adds the source rows of `count` pairs, times `weight`, to the array `sums`. Both are float32 or
// float64, and the column stride of `values` is 0 or 1.
template <typename Isa>
void add_rows_cpu(Isa, void* sums, const StridedMatrix& values, const IndexedPair* pairs,
                  std::int64_t count, std::int64_t cols, double weight);

}  // namespace tessera::internal
