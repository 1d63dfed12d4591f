// Plain Gaussian elimination in a few columns of a matrix, with vectors along its rows.

#pragma once

#include <cstdint>

namespace tessera::internal::lu {

// Rows are read and written in whole vectors, so their pitch is a multiple of this.
inline constexpr std::int64_t kRowPitchBytes = 64;

// A range of columns starts at a multiple of this, and ends at one or with the matrix.
inline constexpr std::int64_t kColumnUnit = 16;

// A row-major matrix of n by n. T is float or double.
template <typename T>
struct Square {
  T* data;
  std::int64_t n;
  std::int64_t pitch;
};

// Takes the steps [begin, end), in those columns alone, which have had all earlier steps. Step k
// first exchanges the whole of row k with row `exchanges[k]`, and leaves its multipliers below the
// diagonal.
template <typename Isa, typename T>
void eliminate_cpu(Isa, const Square<T>& a, std::int64_t begin, std::int64_t end,
                   std::int32_t* exchanges);

}  // namespace tessera::internal::lu
