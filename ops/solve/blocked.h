// A task for one matrix that is too large for the lanes of a vector, by way of Eigen's LU.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/solve/task.h"

namespace tessera::internal::lu {

// `a` is n by n. `b`, which only kSolve reads, and `result` are contiguous, with `columns` columns.
// Threads share the columns, unless this is called from a parallel loop. Returns the verdict.
std::int32_t compute_blocked(Task task, const StridedMatrix& result, const StridedMatrix& a,
                             const StridedMatrix& b, std::int64_t n, std::int64_t columns);

}  // namespace tessera::internal::lu
