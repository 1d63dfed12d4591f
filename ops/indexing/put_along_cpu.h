// The kernels behind put_along.h. Each returns false as soon as an index is out of range.

#pragma once

#include <cstdint>

#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

// The rows of a table whose numbers have these `bits` under `mask`. By default that is all of them.
struct RowShare {
  std::uint64_t mask = 0;
  std::uint64_t bits = 0;
};

// Copies the values that go to rows of `share` to the table.
template <typename Isa>
bool put_plane_cpu(Isa, const IndexedPlane& plane, RowShare share);

// Moves elements of the table to the values, and leaves zeros behind.
template <typename Isa>
bool drain_plane_cpu(Isa, const IndexedPlane& plane);

template <typename Isa>
bool multiply_plane_cpu(Isa, const IndexedPlane& plane);

}  // namespace tessera::internal
