// The kernel that turns several arrays of positions into one of row numbers.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal {

// The share of one array in a tile of row numbers.
struct RowTerm {
  StridedMatrix numbers;    // int64
  StridedMatrix positions;  // int64 or int32, in [-size, size)
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t size;
  std::int64_t step;  // from the row of one position to that of the next
  bool is_first;      // replaces the numbers, where later terms add to them
};

// Returns whether all positions are in range.
template <typename Isa>
bool add_row_term_cpu(Isa, const RowTerm& term);

}  // namespace tessera::internal
