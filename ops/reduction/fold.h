// What the reduction driver (reduce.h) asks of its inner loops (fold_cpu.h).

#pragma once

#include <cstdint>

namespace tessera::internal {

// A matrix with contiguous rows, of the dtype that the reduction computes in.
struct FoldTile {
  const void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;  // in elements
};

// Rounding errors grow with the number of values that are combined one after another. No loop of a
// reduction runs up more than about this many before it starts afresh.
inline constexpr std::int64_t kChainLength = 16;

// Each link of such a chain is a balanced tree of this many values. More rows than this at a time
// would overflow the ways of a first-level cache.
inline constexpr int kTreeLeaves = 8;

// The most rows whose columns are folded accurately in one call.
inline constexpr std::int64_t kMaxFoldedRows = kChainLength * kTreeLeaves;

// Adjoining rows of fewer than kNarrowCols are folded kJoinedRows at a time, as one row of whole
// vectors. So a tile may have that many times more of them.
inline constexpr std::int64_t kNarrowCols = 64;
inline constexpr std::int64_t kJoinedRows = 16;

// Each kernel may read and write `results` on to the end of a cache line.
struct FoldKernels {
  // One result per row.
  void (*rows)(void* results, const FoldTile& tile);
  // One result per column.
  void (*columns)(void* results, const FoldTile& tile);
  // Combines each of `count` results with the value at the same place in `others`.
  void (*merge)(void* results, const void* others, std::int64_t count);
};

}  // namespace tessera::internal
