// Targets in a kernel.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/indexing/rows.h"
#include "tessera/cuda/kernels/indexing/targets.h"

namespace tessera::internal::cuda {

TESSERA_INLINE Targets::Place place_of(const Targets& targets, int position) {
  Targets::Place place;
#pragma unroll 1
  for (int a = 0; a < targets.rank; ++a) {
    const auto [rest, i] = targets.axes[a].size.divide(position);
    const Targets::Place& strides = targets.axes[a].strides;
    place = {place.top + i * strides.top, place.index + i * strides.index,
             place.values + i * strides.values, place.key + i * strides.key};
    position = rest;
  }
  return place;
}

// Entries whose loads a thread has in flight together.
inline constexpr int kEntriesAtOnce = 4;

// The block calls `visit(i, key, offset in the values)` for the positions `position_of(i)`, with
// each i under `count`. An index that is out of range is reported, and has the key `targets.keys`.
template <typename PositionOf, typename Visit>
TESSERA_INLINE void for_each_key(const Targets& targets, int count, const PositionOf& position_of,
                                 const Visit& visit) {
#pragma unroll 1
  for (int start = thread_in_block(); start < count; start += kEntriesAtOnce * block_size()) {
    Targets::Place places[kEntriesAtOnce];
#pragma unroll
    for (int j = 0; j < kEntriesAtOnce; ++j) {
      const int i = start + j * block_size();
      places[j] = place_of(targets, position_of(i < count ? i : start));
    }
    std::int64_t rows[kEntriesAtOnce];
    read_rows(targets.range, targets.index, [&](int j) { return places[j].index; }, rows);
#pragma unroll
    for (int j = 0; j < kEntriesAtOnce; ++j) {
      const int i = start + j * block_size();
      if (i < count)
        visit(i, rows[j] < 0 ? targets.keys : places[j].key + rows[j], places[j].values);
    }
  }
}

// The block writes the entries of `count` positions from `first` on, and shows each to `visit`.
template <typename Visit>
TESSERA_INLINE void make_entries(const Targets& targets, int first, int count, Entry* entries,
                                 const Visit& visit) {
  for_each_key(
      targets, count, [&](int i) { return first + i; },
      [&](int i, std::int64_t key, std::int64_t /*value*/) {
        const Entry entry = targets.entry(key, first + i);
        entries[i] = entry;
        visit(entry);
      });
}

}  // namespace tessera::internal::cuda
