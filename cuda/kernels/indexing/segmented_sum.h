// Adds rows to a table in the order of their sorted entries, so that each row of the table is read
// and written once.
//
// A block takes a tile of entries and a strip of columns. Its threads form teams, as wide as the
// strip, and each team sums an equal stretch of the tile. What is left open at the end of a stretch
// reaches the team that closes it through a scan. The first and the last key of a tile may go on in
// other tiles, so their sums become two entries of the next, much shorter, round. No thread's work
// depends on how the keys collide, and a long sum is a tree.

#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/block_sort.h"
#include "tessera/cuda/kernels/indexing/entries.h"

namespace tessera::internal::cuda {

inline constexpr int kMaxSummingThreads = 512;

// That many of the largest blocks fit a multiprocessor. Two leave a thread 64 registers, which are
// too few for packs of any type but float.
template <typename T, int kLanes>
inline constexpr int kResidentBlocks = kLanes == 1 || std::is_same_v<T, float> ? 2 : 1;

// Rows whose loads a thread has in flight together.
inline constexpr int kRowsAtOnce = 4;

// The same for rows of the table, with the registers that are left.
inline constexpr int kTargetsAtOnce = 2;

// Integers wrap, and bools are or-ed.
template <typename T>
using SumOf = std::conditional_t<kIs16BitFloat<T>, float, T>;

// In both precisions, since a kernel would rather convert it for each row than keep a register.
class TermWeight {
 public:
  constexpr explicit TermWeight(double value) : wide_(value), narrow_(static_cast<float>(value)) {}

  template <typename Sum>
  constexpr Sum as() const {
    if constexpr (std::is_same_v<Sum, float>) {
      return narrow_;
    } else {
      return wide_;
    }
  }

 private:
  double wide_;
  float narrow_;
};

struct Round {
  // With one line along `dim`, a key is a row of the table.
  constexpr bool has_one_line() const { return targets.keys == targets.range.rows; }

  Targets targets;
  Offsets<2> columns;  // in the table and the values; a column is a pack or an element
  int column_count;

  int count;
  const Entry* entries;  // null if each block is to make and sort its own, of whole lines
  int line_size;
  int sorted_bits;             // the low ones of a key, enough to tell apart those of one line
  const std::int64_t* is_bad;  // null unless another kernel has checked the index
  bool reads_partials;         // the values are a row for each entry, in their order
  Entry* next_entries;         // null if no key is in two tiles
  void* partials;
  std::int64_t key_stride;  // in the table, for the targets of a SortedTile

  int team_size;  // a power of two
  int stretch;
  int tile_size;
  Divider blocks_per_tile;

  TermWeight weight = TermWeight(1);
  std::int64_t skipped_key;
  const std::int32_t* divisors;  // by key, or null
};

// Shared memory starts with scratch, first for the sort and then for two packs of sums per thread.
constexpr std::size_t entries_offset(int threads, std::size_t sums_bytes) {
  const std::size_t for_sums = 2 * sums_bytes * threads;
  return for_sums > sort_scratch_bytes(threads) ? for_sums : sort_scratch_bytes(threads);
}

// A tile in shared memory, with equal keys together. What a thread needs for each of its columns is
// worked out here once for all of them.
struct SortedTile {
  int number;
  int count;
  const Entry* targets;  // keys if there is one line, and otherwise offsets in the table
  const Entry* sources;  // offsets in the values
};

// A thread's view of one tile and one column.
template <typename T, typename Value, int kLanes>
class ColumnSum {
 public:
  using Sum = SumOf<T>;
  using Sums = Pack<Sum, kLanes>;

  TESSERA_INLINE ColumnSum(const Round& round, const SortedTile& tile, int column, T* table,
                           const Value* values)
      : round_(round), tile_(tile), column_(column) {
    const auto offsets = round.columns(column);
    table_ = table + offsets[0];
    values_ = values + (round.reads_partials ? partial_offset(0) : offsets[1]);
  }

  // The whole block calls this.
  TESSERA_INLINE void run() {
    const int team = thread_in_block() / round_.team_size;
    const int begin = team * round_.stretch;
    const int end = begin + round_.stretch < tile_.count ? begin + round_.stretch : tile_.count;
    const bool is_busy = begin < tile_.count && column_ < round_.column_count;
    if (is_busy) {
#pragma unroll 1
      for (int i = begin; i < end; i += kRowsAtOnce) add_rows(i, end);
    }

    Sums* const tails = shared_memory<Sums>() + thread_in_block();
    for (int distance = 1;; distance *= 2) {
      *tails = tail_;
      const bool joins = is_busy && team >= distance && open_key(team - distance) == open_key(team);
      if (__syncthreads_or(static_cast<int>(joins)) == 0) break;
      if (joins) tail_ = plus(tails[-distance * round_.team_size], tail_);
      __syncthreads();
    }
    if (head_end_ >= 0) {
      settle(head_end_, plus(team > 0 ? tails[-round_.team_size] : nothing(), head()));
    }
    if (is_busy && end == tile_.count) settle(tile_.count - 1, tail_);
  }

 private:
  // The sum up to the first key that ends in this stretch. It waits outside the registers.
  static TESSERA_INLINE Sums& head() {
    return shared_memory<Sums>()[block_size() + thread_in_block()];
  }

  // Adding this changes nothing, not even a zero's sign.
  static TESSERA_INLINE Sums nothing() {
    Sums sums;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) sums[i] = cast<Sum>(-0.F);
    return sums;
  }

  static TESSERA_INLINE Sums plus(Sums a, const Sums& b) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) a[i] = cast<Sum>(a[i] + b[i]);
    return a;
  }

  TESSERA_INLINE std::int64_t key(int i) const {
    return static_cast<std::int64_t>(tile_.targets[i]);
  }

  TESSERA_INLINE int clamped(int i) const { return i < tile_.count ? i : tile_.count - 1; }

  // The key that the tail of a team belongs to.
  TESSERA_INLINE std::int64_t open_key(int team) const {
    return key(clamped((team + 1) * round_.stretch));
  }

  TESSERA_INLINE T* target(std::int64_t of_key) const {
    return table_ + of_key * round_.key_stride;
  }

  TESSERA_INLINE std::int64_t partial_offset(std::int64_t row) const {
    return (row * round_.column_count + column_) * kLanes;
  }

  TESSERA_INLINE void add_term(const Pack<Value, kLanes>& term) {
    if constexpr (std::is_floating_point_v<Sum>) {
      const Sum weight = round_.weight.as<Sum>();
#pragma unroll
      for (int i = 0; i < kLanes; ++i) tail_[i] = fma(weight, cast<Sum>(term[i]), tail_[i]);
    } else {
      tail_ = plus(tail_, term);
    }
  }

  // Loads come first, since a store would hold up the ones after it. Where many entries have one
  // key, mostly none ends, and there is nothing to do but add.
  TESSERA_INLINE void add_rows(int first, int end) {
    const int count = end - first < kRowsAtOnce ? end - first : kRowsAtOnce;
    Pack<Value, kLanes> terms[kRowsAtOnce];
#pragma unroll
    for (int j = 0; j < kRowsAtOnce; ++j) {
      terms[j] = load_pack<kLanes>(values_ + tile_.sources[j < count ? first + j : first]);
    }
    if (key(clamped(first + count)) == key(first)) {
#pragma unroll
      for (int j = 0; j < kRowsAtOnce; ++j) {
        if (j < count) add_term(terms[j]);
      }
      return;
    }
#pragma unroll
    for (int j = 0; j < kRowsAtOnce; j += kTargetsAtOnce) {
      add_and_close(first + j, count - j, terms + j);
    }
  }

  // For the entries from `first` on, but no more than `count`.
  TESSERA_INLINE void add_and_close(int first, int count, const Pack<Value, kLanes>* terms) {
    Pack<T, kLanes> olds[kTargetsAtOnce] = {};
    bool closes[kTargetsAtOnce];
#pragma unroll
    for (int j = 0; j < kTargetsAtOnce; ++j) {
      closes[j] = j < count && key(clamped(first + j + 1)) != key(first + j);
      if (closes[j]) olds[j] = load_pack<kLanes>(target(key(first + j)));
    }
#pragma unroll
    for (int j = 0; j < kTargetsAtOnce; ++j) {
      if (j < count) add_term(terms[j]);
      if (!closes[j]) continue;
      if (head_end_ < 0) {
        head_end_ = first + j;
        head() = tail_;
      } else {
        write(key(first + j), olds[j], tail_);
      }
      tail_ = nothing();
    }
  }

  TESSERA_INLINE void write(std::int64_t row_key, const Pack<T, kLanes>& old, Sums sums) const {
    if constexpr (std::is_floating_point_v<Sum>) {
      if (row_key == round_.skipped_key) return;
      if (round_.divisors != nullptr) {
        const Sum share = 1 / static_cast<Sum>(round_.divisors[row_key]);
#pragma unroll
        for (int i = 0; i < kLanes; ++i) sums[i] *= share;
      }
    }
    store_pack(target(row_key), cast_pack<T>(plus(cast_pack<Sum>(old), sums)));
  }

  // Disposes of all that this tile has for the key that ends at entry `i`.
  TESSERA_INLINE void settle(int i, const Sums& sums) const {
    const bool is_first = key(i) == key(0);
    const bool is_last = i == tile_.count - 1;
    if (round_.next_entries == nullptr || (!is_first && !is_last)) {
      return write(key(i), load_pack<kLanes>(target(key(i))), sums);
    }
    Sum* const partials = static_cast<Sum*>(round_.partials);
    if (is_first)
      store_pack(partials + partial_offset(2 * tile_.number), is_last ? nothing() : sums);
    if (is_last) store_pack(partials + partial_offset(2 * tile_.number + 1), sums);
  }

  const Round& round_;
  const SortedTile& tile_;
  int column_;
  T* table_;
  const Value* values_;
  int head_end_ = -1;
  Sums tail_ = nothing();  // since the last key that ended
};

// Brings a tile's entries into one half of `staged`, with equal keys together. Returns that half,
// or null if any index is bad.
TESSERA_INLINE Entry* stage_entries(const Round& round, int tile, int count, bool is_first_block,
                                    Entry* staged) {
  const Targets& targets = round.targets;
  if (round.entries == nullptr) {
    bool is_bad = round.is_bad != nullptr && *round.is_bad != 0;
    make_entries(targets, tile * round.tile_size, count, staged,
                 [&](Entry entry) { is_bad = is_bad || targets.key_of(entry) == targets.keys; });
    if (__syncthreads_or(static_cast<int>(is_bad)) != 0) return nullptr;
    // Keys of different lines may agree in those bits, but the sort is stable and keeps them apart.
    return sort_in_block(staged, count, targets.position_bits,
                         targets.position_bits + round.sorted_bits, shared_memory<int>());
  }
  const Entry last = round.entries[round.count - 1];
  const Entry* const entries = round.entries + tile * round.tile_size;
#pragma unroll 4
  for (int i = thread_in_block(); i < count; i += block_size()) staged[i] = entries[i];
  if (round.next_entries != nullptr && is_first_block && thread_in_block() == 0) {
    round.next_entries[2 * tile] = entries[0];
    round.next_entries[2 * tile + 1] = entries[count - 1];
  }
  return targets.key_of(last) == targets.keys ? nullptr : staged;
}

// Turns the `entries` of stage_entries into the tile's targets, and `spare` into its sources.
TESSERA_INLINE SortedTile locate_entries(const Round& round, int tile, int count, int lanes,
                                         Entry* entries, Entry* spare) {
  const Targets& targets = round.targets;
#pragma unroll 1
  for (int i = thread_in_block(); i < count; i += block_size()) {
    const std::int64_t key = targets.key_of(entries[i]);
    const Targets::Place at = place_of(targets, targets.position_of(entries[i]));
    const std::int64_t number = tile * round.tile_size + i;
    entries[i] = round.has_one_line() ? key : at.top + (key - at.key) * targets.row_stride;
    spare[i] = round.reads_partials ? number * round.column_count * lanes : at.values;
  }
  __syncthreads();
  return {.number = tile, .count = count, .targets = entries, .sources = spare};
}

template <typename T, typename Value, int kLanes>
__global__ void __launch_bounds__(kMaxSummingThreads, (kResidentBlocks<T, kLanes>))
    sum_segments(const __grid_constant__ Round round, T* table, const Value* values) {
  begin_kernel();
  const auto [number, block] = round.blocks_per_tile.divide(static_cast<int>(blockIdx.x));
  const int left = round.count - number * round.tile_size;
  const int count = left < round.tile_size ? left : round.tile_size;
  Entry* const staged =
      shared_memory<Entry>(entries_offset(block_size(), kLanes * sizeof(SumOf<T>)));
  Entry* const entries = stage_entries(round, number, count, block == 0, staged);
  if (entries == nullptr) return;
  const SortedTile tile = locate_entries(round, number, count, kLanes, entries,
                                         entries == staged ? staged + count : staged);

  const int strips = (round.column_count + round.team_size - 1) / round.team_size;
#pragma unroll 1
  for (int strip = block; strip < strips; strip += round.blocks_per_tile.divisor()) {
    if (strip != block) __syncthreads();
    const int column = strip * round.team_size + thread_in_block() % round.team_size;
    ColumnSum<T, Value, kLanes>(round, tile, column, table, values).run();
  }
}

}  // namespace tessera::internal::cuda
