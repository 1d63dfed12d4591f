// Short rows are ordered by counting, and long ones by a radix sort from the lowest digit up.

#include "tessera/ops/sequence/key_order.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessera/core/internal/in_batches.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/lines/block_memory.h"
#include "tessera/ops/sequence/keys_cpu.h"

namespace tessera::internal {
namespace {

// Up to this length, comparing all pairs in vectors beats four passes of a radix sort.
constexpr std::int64_t kMaxRanked = 192;

// Wide digits save a pass, once a row has more keys than they have counters.
constexpr int kNarrowDigit = 8;
constexpr int kWideDigit = 11;

// Between passes, an item is a position under the digits that are left of its key. The first pass
// takes at least a quarter of them. The order of a row that is too long for this would fill 8 TB.
constexpr int kPositionBits = 64 - 24;
constexpr std::uint64_t kPositionMask = (std::uint64_t{1} << kPositionBits) - 1;

// Each chunk of a row has counters of its own, which one thread has to add up.
constexpr std::int64_t kMaxChunks = 64;

// One pass: moves `item_of(i)` to `to`, in the order of `digit_of(i)` and then of i.
template <typename Digit, typename Item>
void distribute(std::uint64_t* to, std::int64_t length, int width, Digit digit_of, Item item_of) {
  const std::int64_t bins = std::int64_t{1} << width;
  const std::int64_t grain = std::max(kSortGrain, ceil_div(length, kMaxChunks));
  const std::int64_t chunks = ceil_div(length, grain);
  BlockMemory memory;
  auto* const counters = memory.take<std::int64_t>(chunks * bins);
  parallel_for(length, grain, [&](std::int64_t begin, std::int64_t end) {
    const Digit digit = digit_of;  // a copy, which the stores cannot alias
    std::int64_t* const own = counters + begin / grain * bins;
    std::fill_n(own, bins, 0);
    for_each_in_batches(begin, end, digit, [=](std::uint64_t bin) { ++own[bin]; });
  });
  std::int64_t place = 0;
  if (chunks == 1) {
    for (std::int64_t bin = 0; bin < bins; ++bin) place += std::exchange(counters[bin], place);
  } else {
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      for (std::int64_t i = bin; i < chunks * bins; i += bins) {
        place += std::exchange(counters[i], place);
      }
    }
  }
  parallel_for(length, grain, [&](std::int64_t begin, std::int64_t end) {
    const Digit digit = digit_of;
    const Item item = item_of;
    std::uint64_t* const target = to;
    std::int64_t* const own = counters + begin / grain * bins;
    for_each_in_batches(
        begin, end,
        [=](std::int64_t i) {
          return PendingStore<std::uint64_t>{.place = target + own[digit(i)]++, .value = item(i)};
        },
        [](PendingStore<std::uint64_t> moved) { *moved.place = moved.value; });
  });
}

// Only the digits in which the keys differ from the smallest are sorted.
void order_by_radix(std::uint64_t* order, const std::int32_t* keys, std::int64_t length) {
  const KeyRange range = with_isa([&](auto isa) { return key_range_cpu(isa, keys, length); });
  const auto low = static_cast<std::uint32_t>(range.low);
  const int bits = std::bit_width((static_cast<std::uint32_t>(range.high) - low) | 1U);
  const auto passes =
      static_cast<int>(ceil_div(bits, length < (1 << kWideDigit) ? kNarrowDigit : kWideDigit));
  const auto width = static_cast<int>(ceil_div(bits, passes));
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;

  BlockMemory memory;
  std::uint64_t* to = order;
  std::uint64_t* from = memory.take<std::uint64_t>(passes > 1 ? length : 0);
  if (passes % 2 == 0) std::swap(to, from);
  const auto key = [=](std::int64_t i) -> std::uint64_t {
    return static_cast<std::uint32_t>(keys[i]) - low;
  };
  distribute(
      to, length, width, [=](std::int64_t i) { return key(i) & mask; },
      [=](std::int64_t i) { return key(i) >> width << kPositionBits | i; });
  for (int pass = 1; pass < passes; ++pass) {
    std::swap(to, from);
    const int shift = kPositionBits + (pass - 1) * width;
    const std::uint64_t kept = pass + 1 == passes ? kPositionMask : ~std::uint64_t{0};
    distribute(
        to, length, width, [=](std::int64_t i) { return from[i] >> shift & mask; },
        [=](std::int64_t i) { return from[i] & kept; });
  }
}

}  // namespace

void order_keys(std::int64_t* order, const std::int32_t* keys, std::int64_t lines,
                std::int64_t length) {
  if (length <= kMaxRanked) {
    return with_isa([&](auto isa) { order_by_rank_cpu(isa, order, keys, lines, length); });
  }
  for (std::int64_t line = 0; line < lines; ++line) {
    order_by_radix(reinterpret_cast<std::uint64_t*>(order + line * length), keys + line * length,
                   length);
  }
}

}  // namespace tessera::internal
