// The kernels behind add_along.

#pragma once

#include <cstdint>

#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

// Adds the values to the table in place. They have one dtype, which is no 16-bit float, or else
// float32 is added to float64. Returns false as soon as an index is out of range.
template <typename Isa>
bool add_plane_cpu(Isa, const IndexedPlane& plane);

// The most floats that may be added one after another in their own precision.
inline constexpr std::int64_t kShortSum = 1024;

// The same for at most kShortSum rows of 16-bit floats. Each sum is kept in float32 and rounded
// once, and no other element of the table is touched.
template <typename Isa>
bool add_halves_cpu(Isa, const IndexedPlane& plane);

// Adds the source rows of `count` pairs, times `weight`, to the array `sums`. Both are float32 or
// float64, or bfloat16 is added to float32. The column stride of `values` is 0 or 1.
template <typename Isa>
void add_rows_cpu(Isa, void* sums, const StridedMatrix& values, const IndexedPair* pairs,
                  std::int64_t count, std::int64_t cols, double weight);

}  // namespace tessera::internal
