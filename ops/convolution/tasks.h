// Sharing a correlation out among the threads. `work` counts multiplications.

#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

// More positions than this in a box only push its rows out of the first-level cache.
inline constexpr std::int64_t kMaxBoxPositions = 2048;

// Where piece `i` starts when `size` items are cut into `pieces` that are nearly equal.
constexpr std::int64_t cut(std::int64_t size, std::int64_t pieces, std::int64_t i) {
  return i * (size / pieces) + std::min(i, size % pieces);
}

// Small groups are staged and written several at a time.
std::int64_t groups_per_task(const Correlation& problem);

// The most positions in a box. A problem with too few rows to split gets a box for each thread.
std::int64_t box_positions(const Correlation& problem);

// Into how many tasks the rows of each of `units` pieces of work are split to occupy all threads.
std::int64_t row_splits(double work, std::int64_t units, std::int64_t rows);

// Calls `run` for stretches of [0, tasks) on the thread pool, as few as balance the load.
void for_each_run(double work, std::int64_t tasks,
                  absl::FunctionRef<void(Interval<std::int64_t> tasks)> run);

// Into how many pieces a sum of `terms` terms is cut, when each of `blocks` blocks of its result,
// of `bytes` in all, is a task as well. This does not depend on the number of threads.
std::int64_t sum_pieces(double work, std::int64_t terms, std::int64_t blocks, std::int64_t bytes);

}  // namespace tessera::internal::conv
