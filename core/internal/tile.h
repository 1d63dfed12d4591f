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

// Whether a call that reads and writes so many bytes is known to find none of them in this
// machine's last-level cache when it is repeated. It never is below the constant.
inline constexpr std::int64_t kLeastUncachedBytes = 16 << 20;
bool outgrows_cache(std::int64_t bytes);

// Whether an output is written around that cache: if it is so large, or fills a usual cache
// together with the inputs that the caller counts. Where the cache is small, `other_bytes` of input
// count too.
inline bool is_streamed(std::int64_t output_bytes, std::int64_t input_bytes = 0,
                        std::int64_t other_bytes = 0) {
  constexpr std::int64_t kLastLevelBytes = 32 << 20;
  if (output_bytes >= kStreamingBytes || output_bytes + input_bytes >= kLastLevelBytes) return true;
  // An output that is the lesser part of the traffic stays in cache more often than not.
  const std::int64_t read = input_bytes + other_bytes;
  const std::int64_t bytes = output_bytes + (read < output_bytes ? read : output_bytes);
  return bytes >= kLeastUncachedBytes && outgrows_cache(bytes);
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
