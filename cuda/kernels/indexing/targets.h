// The positions of an index that can differ, numbered, and a key for what each of them writes to.
// Two positions collide exactly if their keys are equal, and then the later one has the higher
// number. Dimensions that run along the rows are left out, so a whole row has one position.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/indexing/pairing.h"
#include "tessera/cuda/kernels/offsets.h"

namespace tessera::internal::cuda {

// A key in the high bits and a position in the low ones. The type is the one that atomics take.
using Entry = unsigned long long;

struct Targets {
  static constexpr int kMaxRank = 16;

  // Offsets in the tensors of the IndexPairing, and the key of the top row.
  struct Place {
    std::int64_t top = 0;
    std::int64_t index = 0;
    std::int64_t values = 0;
    std::int64_t key = 0;
  };

  struct Axis {
    Divider size;
    Place strides;
  };

  constexpr Entry entry(std::int64_t key, int position) const {
    return static_cast<Entry>(key) << position_bits | static_cast<Entry>(position);
  }
  constexpr std::int64_t key_of(Entry entry) const {
    return static_cast<std::int64_t>(entry >> position_bits);
  }
  constexpr int position_of(Entry entry) const {
    return static_cast<int>(entry & ((Entry{1} << position_bits) - 1));
  }

  const void* index;
  IndexRange range;
  std::int64_t row_stride;
  std::int64_t keys;  // all are below this, which itself stands for an index out of range
  int count = 1;
  int position_bits = 0;
  int rank = 0;
  Axis axes[kMaxRank] = {};  // fastest first
};

enum class Numbering : std::uint8_t {
  kAsInMemory,  // of the index
  kByLine,      // the positions along `dim`, which alone can collide, are consecutive
};

// Throws if there are 2^31 positions or so.
Targets targets_of(const IndexPairing& pairing, Numbering numbering);

}  // namespace tessera::internal::cuda
