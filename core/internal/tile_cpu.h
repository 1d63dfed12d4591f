// The kernels behind tile.h.

#pragma once

#include <cstdint>

#include "tessera/core/internal/tile.h"

namespace tessera::internal {

// A 16-bit float converts only to and from float32.
template <typename Isa>
void convert_row_cpu(Isa, void* to, DType to_dtype, const void* from, DType from_dtype,
                     std::int64_t count);

// Both views have the same dtype.
template <typename Isa>
void move_tile_cpu(Isa, const TileView& to, const TileView& from, std::int64_t rows,
                   std::int64_t cols);

}  // namespace tessera::internal
