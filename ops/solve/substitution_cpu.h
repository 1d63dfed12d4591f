// Solving with the factors of a matrix that fits the nearest caches, with vectors along the rows of
// the right-hand sides.

#pragma once

#include <cstdint>

#include "tessera/ops/solve/eigen_lu_cpu.h"

namespace tessera::internal::lu {

// The gain over packed products shrinks as the factors outgrow the second-level cache.
inline constexpr std::int64_t kLargestSubstitutedByRows = 256;

// As substitute_cpu. T is float or double.
template <typename Isa, typename T>
bool substitute_by_rows_cpu(Isa, const T* factors, std::int64_t n, const Columns<T>& x);

}  // namespace tessera::internal::lu
