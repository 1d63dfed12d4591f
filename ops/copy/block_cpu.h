// The inner loops of remap.h and borders.h.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// A box of elements to copy or add. The dimensions that are in use come first, fastest first.
struct Block {
  static constexpr int kDims = 5;

  // Strides count bytes. Those of the source of a copy, or of the target of a sum, may be zero or
  // negative.
  struct Dim {
    std::int64_t size = 1;
    std::int64_t to_stride = 0;
    std::int64_t from_stride = 0;
  };

  Dim dims[kDims];
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
};

// Adds a slower dimension to the `count` that `block` has, or merges it with the last if it can be.
[[gnu::always_inline]] inline void add_outer(Block& block, int& count, const Block::Dim& outer) {
  if (outer.size == 1) return;
  if (count > 0) {
    Block::Dim& inner = block.dims[count - 1];
    if (outer.to_stride == inner.size * inner.to_stride &&
        outer.from_stride == inner.size * inner.from_stride) {
      inner.size *= outer.size;
      return;
    }
  }
  block.dims[count++] = outer;
}

template <typename Isa>
void move_block_cpu(Isa, const Block& block, DType dtype);

// Adds the elements to their targets, which may repeat. `dtype` is float32 or float64.
template <typename Isa>
void add_block_cpu(Isa, const Block& block, DType dtype);

// Where each 4-byte word of a row comes from. Neighbouring elements of the result are neighbours in
// the source, or the same element.
struct RowPicks {
  static constexpr std::int64_t kMost = 256;

  std::int64_t count = 0;
  std::int64_t begin = 0;  // the places are in [begin, end)
  std::int64_t end = 0;
  std::int32_t places[kMost];
};

// The same for rows that `picks` describes, in place of `dims[0]`.
template <typename Isa>
void pick_rows_cpu(Isa, const Block& block, const RowPicks& picks);

}  // namespace tessera::internal
