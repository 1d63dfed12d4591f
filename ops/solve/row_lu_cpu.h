// Plain Gaussian elimination of one matrix that fits the nearest caches, with vectors along its
// rows.

#pragma once

#include <cstdint>

namespace tessera::internal::lu {

// Beyond this, blocks that are updated by products are quicker.
inline constexpr std::int64_t kLargestByRows = 128;

// Rows are read and written in whole vectors, so their pitch is a multiple of this.
inline constexpr std::int64_t kRowPitchBytes = 64;

// As factor_cpu, for a row-major `a` whose rows are `pitch` elements apart. T is float or double.
template <typename Isa, typename T>
bool factor_by_rows_cpu(Isa, T* a, std::int64_t n, std::int64_t pitch, std::int32_t* places);

}  // namespace tessera::internal::lu
