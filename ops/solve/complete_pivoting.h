// The slow and careful way, for one matrix: LU with complete pivoting, in double, or in long double
// where that is not enough. It reveals the rank, so it serves singular matrices too.
//
// `a` is n by n. All matrices are float32 or float64, with any strides.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/solve/task.h"

namespace tessera::internal::lu {

// `b`, which only kSolve reads, and `result` have `columns` columns. Returns false if the task
// needs the inverse and there is none.
bool compute_carefully(Task task, const StridedMatrix& result, const StridedMatrix& a,
                       const StridedMatrix& b, std::int64_t n, std::int64_t columns);

// The derivative of the cofactors of `a` along `direction`.
void compute_cofactor_slope(const StridedMatrix& result, const StridedMatrix& a,
                            const StridedMatrix& direction, std::int64_t n);

}  // namespace tessera::internal::lu
