// Whether a comparison holds for every pair of elements of two contiguous rows of float or double.

#pragma once

#include <cstdint>

namespace tessera::internal {

struct RowPair {
  const void* input;
  const void* other;
  std::int64_t count;
};

struct Closeness {
  double rtol;
  double atol;
  bool equal_nan;
};

template <typename T, typename Isa>
bool all_equal_cpu(Isa, const RowPair& rows);

template <typename T, typename Isa>
bool all_close_cpu(Isa, const RowPair& rows, const Closeness& closeness);

}  // namespace tessera::internal
