// Moving and converting small 2-D blocks of elements on the calling thread. Kernels use these to
// bring any dtype and layout to the one that they compute in.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// The elements in a staged tile. A few such tiles of float32 fit the first-level cache together.
inline constexpr std::int64_t kTileElements = 1024;

// Outputs of this size would only push the inputs out of the last-level cache.
inline constexpr std::int64_t kStreamingBytes = 24 << 20;

// Whether an output is written around that cache: if it is so large, or fills the cache together
// with the inputs that the caller counts.
constexpr bool is_streamed(std::int64_t output_bytes, std::int64_t input_bytes = 0) {
  constexpr std::int64_t kLastLevelBytes = 32 << 20;
  return output_bytes >= kStreamingBytes || output_bytes + input_bytes >= kLastLevelBytes;
}

struct TileView {
  void* data;
  DType dtype;
  std::int64_t row_stride;  // in bytes
  std::int64_t col_stride;
};

// Converts `count` contiguous elements. The two ranges do not overlap.
void convert_row(void* to, DType to_dtype, const void* from, DType from_dtype, std::int64_t count);

// Copies `rows` by `cols` elements. If the dtypes differ, there are at most kTileElements.
void copy_tile(const TileView& to, const TileView& from, std::int64_t rows, std::int64_t cols);

}  // namespace tessera::internal
