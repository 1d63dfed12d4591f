// The kernel behind check_index_range.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal {

// Whether `rows` by `cols` indices, int64 or int32, are all in [-size, size).
template <typename Isa>
bool indices_in_range_cpu(Isa, const StridedMatrix& index, std::int64_t rows, std::int64_t cols,
                          std::int64_t size);

}  // namespace tessera::internal
