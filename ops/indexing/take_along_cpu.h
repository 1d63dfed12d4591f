// The kernels behind take_along.

#pragma once

#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

// Copies from the table to the values, around the cache if `stream`. Returns false as soon as an
// index is out of range.
template <typename Isa>
bool take_plane_cpu(Isa, const IndexedPlane& plane, bool stream);

// Copies the whole rows that `count` pairs name, in their order. They have at least 1 KiB.
template <typename Isa>
void take_pairs_cpu(Isa, const IndexedPlane& plane, const IndexedPair* pairs, std::int64_t count,
                    bool stream);

}  // namespace tessera::internal
