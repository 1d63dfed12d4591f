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
