// The vector loops of sorting. All but the first two work on 32-bit keys, whatever the dtype.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/sequence/sort_key.h"

namespace tessera::internal {

// The bits that are set in a value, or clear in a negative one.
template <typename Isa>
std::uint64_t significant_bits_cpu(Isa, const std::int64_t* values, std::int64_t count);

// For the positions in [begin, end). Returns whether each drops the same bits as position 0.
template <typename Isa>
bool make_keys_cpu(Isa, std::int32_t* keys, const void* values, DType dtype, std::int64_t begin,
                   std::int64_t end, KeyFormat format);

struct KeyRange {
  std::int32_t low;
  std::int32_t high;  // included
};

template <typename Isa>
KeyRange key_range_cpu(Isa, const std::int32_t* keys, std::int64_t count);

// As order_keys (key_order.h), in a time that grows with the square of `length`.
template <typename Isa>
void order_by_rank_cpu(Isa, std::int64_t* order, const std::int32_t* keys, std::int64_t lines,
                       std::int64_t length);

// Writes the position of the first smallest key of each line.
template <typename Isa>
void find_smallest_cpu(Isa, std::int64_t* positions, const std::int32_t* keys, std::int64_t lines,
                       std::int64_t length);

// The scratch memory of a KeySelection, in keys. It is a multiple of any vector.
[[gnu::always_inline]] constexpr std::int64_t selection_groups(std::int64_t wanted) {
  return wanted < 16 ? 64 : (wanted + 3) / 4 * 16;
}

struct KeySelection {
  std::int32_t* keys;
  std::int64_t count;   // less than 2^31
  std::int64_t wanted;  // in [1, count]
  bool keep_ties;       // whether a key may come before an equal one that precedes it
  std::int64_t first_position;
  std::int64_t* positions;  // with room for `count`
  std::int32_t* scratch;    // selection_groups(wanted)
};

// Moves the `wanted` smallest keys, and usually a few more, to the front, in their order. Writes
// where they came from, and returns how many there are.
template <typename Isa>
std::int64_t select_smallest_cpu(Isa, const KeySelection& selection);

// Moves the positions of exactly the `wanted` smallest of `count` keys to the front, in their
// order.
template <typename Isa>
void keep_smallest_cpu(Isa, std::int64_t* positions, const std::int32_t* keys, std::int64_t count,
                       std::int64_t wanted);

}  // namespace tessera::internal
