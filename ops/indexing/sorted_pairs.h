// The rows of a plane, in the order of the table's rows that their indices name.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "tessera/core/internal/allocator.h"
#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

class SortedPairs {
 public:
  // Reads the first column of the index, and leaves out the pairs whose target is `skipped_row`.
  explicit SortedPairs(const IndexedPlane& plane, std::int64_t skipped_row = -1);

  bool in_range() const { return pairs_.has_value(); }

  // By target and then by source. There are none if an index is out of range.
  std::span<const IndexedPair> pairs() const { return pairs_.value_or(std::span<IndexedPair>()); }

 private:
  Scratch memory_;
  std::optional<std::span<IndexedPair>> pairs_;
};

}  // namespace tessera::internal
