// Turns a tile of a reduction's inputs into the terms that its kernels fold: converted, mapped, and
// with contiguous rows. What is not like that already is staged in the first-level cache.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/reduction/reduce.h"

namespace tessera::internal {

// Room for a staged tile, or for kTileElements results.
struct alignas(kCacheLineBytes) TileBuffer {
  std::byte bytes[kTileElements * sizeof(double)];
};

// A tile that is read where it lies need not fit a cache, only leave work for other threads.
inline constexpr std::int64_t kUnstagedTileElements = 16 * kTileElements;

using TileViews = std::array<TileView, kMaxReduceInputs>;

// Rows of `cols` elements without gaps.
inline TileView packed_view(void* data, DType dtype, std::int64_t cols) {
  const std::int64_t size = size_of(dtype);
  return {.data = data, .dtype = dtype, .row_stride = cols * size, .col_stride = size};
}

// Whether the terms of an input that lies like `view` go through a buffer, which leaves no gaps.
bool is_staged(const Reducer& reducer, const TileView& view);

// The largest tile that `terms_of` takes for such an input.
std::int64_t max_tile_elements(const Reducer& reducer, const TileView& view);

// The memory in which one thread makes the terms of a pass, tile after tile. An input that is
// broadcast along the pass has the same elements in many of them, and is staged once.
struct Staging {
  struct Place {
    bool operator==(const Place&) const = default;

    const void* data = nullptr;
    std::int64_t rows = 0;
    std::int64_t cols = 0;
  };

  TileBuffer terms;
  std::array<TileBuffer, kMaxReduceInputs> inputs;  // of a map
  std::array<Place, kMaxReduceInputs> places;       // of the tiles that those hold
};

// The result refers to `staging` or to the first input.
FoldTile terms_of(const Reducer& reducer, const TileViews& views, int inputs, std::int64_t rows,
                  std::int64_t cols, Staging& staging);

}  // namespace tessera::internal
