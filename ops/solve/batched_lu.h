// A task for each matrix of a batch, on all threads.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/solve/task.h"

namespace tessera::internal::lu {

// `result` is new and contiguous: [..., 1, 1] for kDeterminant, [..., n, k] for kSolve and
// otherwise [..., n, n]. `a`, and `b` of kSolve, broadcast to its batch. The caller has checked all
// that.
//
// If the task needs inverses and a matrix has none, throws an error that names the first such.
void compute(Task task, const Tensor& result, const Tensor& a, const Tensor& b = {});

}  // namespace tessera::internal::lu
