// What is asked of an LU factorisation, and when its answer can be trusted.

#pragma once

#include <cstdint>

namespace tessera::internal::lu {

enum class Task : std::uint8_t {
  kDeterminant,
  kCofactors,  // the gradient of the determinant
  kInverse,
  kSolve,
};

// The bits of a verdict on one matrix.
inline constexpr std::int32_t kSingular = 1;  // a pivot is exactly zero
inline constexpr std::int32_t kDoubtful = 2;  // something may have left the range of the dtype

// A factorisation is doubtful if a pivot other than zero is further from 1 than the first factor,
// or two are further apart than the second. Short of that, whatever underflows during elimination
// is far below the rounding error of the smallest pivot.
template <typename T>
inline constexpr T kSafeMagnitude = static_cast<T>(sizeof(T) == 4 ? 0x1p100 : 0x1p900);
template <typename T>
inline constexpr T kSafeRatio = static_cast<T>(sizeof(T) == 4 ? 0x1p60 : 0x1p500);

}  // namespace tessera::internal::lu
