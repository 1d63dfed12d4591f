// LU factorisation of many small matrices at once, with a matrix in each lane.

#pragma once

#include <cstdint>

#include "tessera/ops/solve/task.h"

namespace tessera::internal::lu {

// The most rows of a matrix.
inline constexpr std::int64_t kLargestInLanes = 16;

// Element e of matrix m is at `e * pitch + m`. Matrices are read and written in whole vectors, so
// `pitch` is a multiple of this.
inline constexpr std::int64_t kMostLanes = 16;

template <typename T>
struct LanesArgs {
  Task task;
  std::int64_t count;
  std::int64_t pitch;
  std::int64_t n;
  const T* a;
  bool a_is_transposed;
  T* x;  // the results, row by row; on entry to kSolve, the right-hand sides
  std::int64_t columns;
  std::int32_t* verdicts;
};

// T is float or double. Returns whether any verdict is not zero.
template <typename Isa, typename T>
bool lu_in_lanes_cpu(Isa, const LanesArgs<T>& args);

}  // namespace tessera::internal::lu
