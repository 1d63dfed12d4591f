// The inner loops of remap.h.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// A box of elements to copy. The dimensions that are in use come first, fastest first.
struct Block {
  static constexpr int kDims = 5;

  struct Dim {
    std::int64_t size = 1;
    std::int64_t to_stride = 0;    // in bytes
    std::int64_t from_stride = 0;  // may be zero or negative
  };

  Dim dims[kDims];
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
};

template <typename Isa>
void move_block_cpu(Isa, const Block& block, DType dtype);

}  // namespace tessera::internal
