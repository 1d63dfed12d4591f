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

// Copies `bytes` around the cache. Other threads may not see them until `end_streaming_cpu`.
template <typename Isa>
void stream_bytes_cpu(Isa, void* to, const void* from, std::int64_t bytes);

template <typename Isa>
void end_streaming_cpu(Isa);

}  // namespace tessera::internal
