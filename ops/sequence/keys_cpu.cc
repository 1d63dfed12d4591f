#include "tessera/ops/sequence/keys_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec_bits.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

using Keys = math::Vec<std::int32_t>;
constexpr int kLanes = Keys::kLanes;

// -1 where the mask is true, and 0 elsewhere.
TESSERA_INLINE Keys minus_one_if(Keys::Mask mask) { return Keys(mask.raw); }

template <typename T>
[[gnu::noinline]] bool make_keys(std::int32_t* __restrict keys, const T* __restrict values,
                                 std::int64_t begin, std::int64_t end, KeyFormat format) {
  const int dropped = sizeof(T) == 8 ? format.dropped_bits : 0;
  const auto first = format.whole(*values);
  std::uint64_t differing = 0;
  for (std::int64_t i = begin; i < end; ++i) {
    const auto whole = format.whole(values[i]);
    keys[i] = static_cast<std::int32_t>(whole >> dropped);
    if constexpr (sizeof(T) == 8) differing |= whole ^ first;
  }
  return (differing & ((std::uint64_t{1} << dropped) - 1)) == 0;
}

// In each lane, for how many of keys[begin, end) `test` holds.
template <typename Test>
TESSERA_INLINE Keys count_if(const std::int32_t* keys, std::int64_t begin, std::int64_t end,
                             const Test& test) {
  const auto one = [&](std::int64_t i) { return minus_one_if(test(Keys(keys[i]))); };
  Keys count = 0;
  for (; begin + 4 <= end; begin += 4) {
    count -= (one(begin) + one(begin + 1)) + (one(begin + 2) + one(begin + 3));
  }
  for (; begin < end; ++begin) count -= one(begin);
  return count;
}

// A key's place is the number of smaller keys, and of equal ones before it. There are no branches
// to mispredict, which is what comparison sorts spend their time on.
TESSERA_INLINE void order_line(std::int64_t* order, const std::int32_t* keys, std::int64_t length) {
  for (std::int64_t first = 0; first < length; first += kLanes) {
    const std::int64_t count = length - first < kLanes ? length - first : kLanes;
    const Keys own = Keys::load(keys + first, count);
    Keys places = first - count_if(keys, 0, first, [&](Keys other) { return other > own; }) +
                  count_if(keys, first + count, length, [&](Keys other) { return other < own; });
    Keys distance = Keys::iota();
    for (std::int64_t i = 0; i < count; ++i, distance -= 1) {
      const Keys other = keys[first + i];
      places -= minus_one_if((other < own) | ((other == own) & (distance > 0)));
    }
    std::int32_t stored[kLanes];
    places.store(stored);
    for (std::int64_t i = 0; i < count; ++i) order[stored[i]] = first + i;
  }
}

// The lanes past the end hold the largest key, which loses every tie to an earlier one.
TESSERA_INLINE std::int64_t find_smallest(const std::int32_t* keys, std::int64_t length) {
  Keys smallest = INT32_MAX;
  Keys positions = Keys::iota();
  const auto take = [&](std::int64_t first, Keys some) __attribute__((always_inline)) {
    positions = select(some < smallest, Keys::iota() + first, positions);
    smallest = min(some, smallest);
  };
  std::int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) take(first, Keys::load(keys + first));
  const std::int64_t left = length - first;
  if (left > 0) take(first, select(Keys::first(left), Keys::load(keys + first, left), INT32_MAX));
  return reduce_min(select(smallest == reduce_min(smallest), positions, INT32_MAX));
}

KeyRange key_range(const std::int32_t* keys, std::int64_t count) {
  KeyRange range = {INT32_MAX, INT32_MIN};
  for (std::int64_t i = 0; i < count; ++i) {
    range.low = keys[i] < range.low ? keys[i] : range.low;
    range.high = keys[i] > range.high ? keys[i] : range.high;
  }
  return range;
}

// Counting the bits of masks spares a few keys the sum of a vector's lanes.
TESSERA_INLINE std::int64_t count_above(const std::int32_t* keys, std::int64_t count,
                                        std::int32_t bound) {
  std::int64_t above = 0;
  std::int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes)
    above += __builtin_popcountll(to_bits(Keys::load(keys + i) > bound));
  if (i == count) return above;
  return above + __builtin_popcountll(
                     to_bits((Keys::load(keys + i, count - i) > bound) & Keys::first(count - i)));
}

// A bound that at least `wanted` keys do not exceed, by bisection. Apart from ties, there are at
// most `slack` more.
std::int32_t find_bound(const std::int32_t* keys, std::int64_t count, std::int64_t wanted,
                        std::int64_t slack) {
  const KeyRange range = key_range(keys, count);
  std::int64_t too_low = std::int64_t{range.low} - 1;
  std::int64_t bound = range.high;
  while (bound - too_low > 1) {
    const auto middle = static_cast<std::int32_t>((too_low + bound) >> 1);
    const std::int64_t excess = count - count_above(keys, count, middle) - wanted;
    if (excess >= 0 && excess <= slack) return middle;
    too_low = excess < 0 ? middle : too_low;
    bound = excess < 0 ? bound : middle;
  }
  return static_cast<std::int32_t>(bound);
}

// The least such bound, by going from one key to the next larger. That is quicker for a few.
std::int32_t find_bound_in_turn(const std::int32_t* keys, std::int64_t count, std::int64_t wanted) {
  std::int32_t bound = key_range(keys, count).low;
  for (;;) {
    Keys above = 0;
    Keys next = INT32_MAX;
    const auto take = [&](Keys some) __attribute__((always_inline)) {
      above -= minus_one_if(some > bound);
      next = min(select(some > bound, some, INT32_MAX), next);
    };
    std::int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) take(Keys::load(keys + i));
    if (i < count) take(select(Keys::first(count - i), Keys::load(keys + i, count - i), bound));
    if (count - reduce_sum(above) >= wanted) return bound;
    bound = reduce_min(next);
  }
}

// The keys are dealt into groups. If `wanted` of those have a minimum within a bound, so have as
// many keys, and with four times as many groups there are seldom many more.
std::int32_t find_bound_by_groups(const KeySelection& selection) {
  const std::int64_t groups = selection_groups(selection.wanted);
  const std::int32_t* const keys = selection.keys;
  const auto bound_of = [wanted = selection.wanted](const std::int32_t* some, std::int64_t count) {
    constexpr std::int64_t kFew = 8;
    return wanted <= kFew ? find_bound_in_turn(some, count, wanted)
                          : find_bound(some, count, wanted, /*slack=*/2 + wanted / 8);
  };
  if (selection.count < 2 * groups) return bound_of(keys, selection.count);
  std::int32_t* const minima = selection.scratch;
  const std::int32_t* so_far = keys;
  for (std::int64_t round = 1; round < selection.count / groups; ++round, so_far = minima) {
    for (std::int64_t i = 0; i < groups; i += kLanes) {
      min(Keys::load(so_far + i), Keys::load(keys + round * groups + i)).store(minima + i);
    }
  }
  return bound_of(minima, groups);
}

}  // namespace

template <typename Isa>
std::uint64_t significant_bits_cpu(Isa, const std::int64_t* values, std::int64_t count) {
  std::int64_t bits = 0;
  for (std::int64_t i = 0; i < count; ++i) bits |= values[i] < 0 ? ~values[i] : values[i];
  return bits;
}

template <typename Isa>
bool make_keys_cpu(Isa, std::int32_t* keys, const void* values, DType dtype, std::int64_t begin,
                   std::int64_t end, KeyFormat format) {
  return visit_dtype(dtype, [&]<typename T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    return make_keys(keys, static_cast<const Stored*>(values), begin, end, format);
  });
}

template <typename Isa>
KeyRange key_range_cpu(Isa, const std::int32_t* keys, std::int64_t count) {
  return key_range(keys, count);
}

template <typename Isa>
void order_by_rank_cpu(Isa, std::int64_t* order, const std::int32_t* keys, std::int64_t lines,
                       std::int64_t length) {
  for (std::int64_t line = 0; line < lines; ++line) {
    order_line(order + line * length, keys + line * length, length);
  }
}

template <typename Isa>
void find_smallest_cpu(Isa, std::int64_t* positions, const std::int32_t* keys, std::int64_t lines,
                       std::int64_t length) {
  for (std::int64_t line = 0; line < lines; ++line) {
    positions[line] = find_smallest(keys + line * length, length);
  }
}

template <typename Isa>
std::int64_t select_smallest_cpu(Isa, const KeySelection& selection) {
  const auto [keys, count, wanted, keep_ties, first_position, positions, scratch] = selection;
  const std::int32_t bound = find_bound_by_groups(selection);
  // Once enough are taken, a key that only equals the bound can no longer be among the first.
  const bool tightens = !keep_ties && bound > INT32_MIN;
  std::int64_t taken = 0;
  std::int32_t limit = bound;
  for (std::int64_t first = 0; first < count; first += kLanes) {
    const std::int64_t left = count - first;
    std::uint64_t within =
        left >= kLanes ? to_bits(!(Keys::load(keys + first) > limit))
                       : to_bits(Keys::first(left) & !(Keys::load(keys + first, left) > limit));
    for (; within != 0; within &= within - 1) {
      const std::int64_t i = first + __builtin_ctzll(within);
      keys[taken] = keys[i];
      positions[taken++] = first_position + i;
    }
    if (tightens && taken >= wanted) limit = bound - 1;
  }
  return taken;
}

template <typename Isa>
void keep_smallest_cpu(Isa, std::int64_t* positions, const std::int32_t* keys, std::int64_t count,
                       std::int64_t wanted) {
  const std::int32_t bound = find_bound(keys, count, wanted, /*slack=*/0);
  std::int32_t below = 0;
  for (std::int64_t i = 0; i < count; ++i) below += static_cast<std::int32_t>(keys[i] < bound);
  std::int64_t ties_left = wanted - below;
  std::int64_t taken = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    positions[taken] = positions[i];
    taken += static_cast<std::int64_t>(keys[i] < bound + static_cast<std::int64_t>(ties_left > 0));
    ties_left -= static_cast<std::int64_t>(keys[i] == bound);
  }
}

template std::uint64_t significant_bits_cpu(ThisIsa, const std::int64_t*, std::int64_t);
template bool make_keys_cpu(ThisIsa, std::int32_t*, const void*, DType, std::int64_t, std::int64_t,
                            KeyFormat);
template KeyRange key_range_cpu(ThisIsa, const std::int32_t*, std::int64_t);
template void order_by_rank_cpu(ThisIsa, std::int64_t*, const std::int32_t*, std::int64_t,
                                std::int64_t);
template void find_smallest_cpu(ThisIsa, std::int64_t*, const std::int32_t*, std::int64_t,
                                std::int64_t);
template std::int64_t select_smallest_cpu(ThisIsa, const KeySelection&);
template void keep_smallest_cpu(ThisIsa, std::int64_t*, const std::int32_t*, std::int64_t,
                                std::int64_t);

}  // namespace tessera::internal
