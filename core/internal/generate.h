// Filling a tensor with values that depend only on their position.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Writes the `count` elements from row-major position `first` on, one after another, to `values`.
// `first` is a multiple of kTileElements, and `count` is at most that.
using TileProducer = absl::FunctionRef<void(void* values, std::int64_t first, std::int64_t count)>;

// Fills `to`, in any layout and on all threads, from a producer of `dtype`. Each thread takes about
// `grain` elements at a time.
void generate_elements(const Tensor& to, DType dtype, std::int64_t grain, TileProducer produce);

}  // namespace tessera::internal
