#include "tessera/ops/indexing/sorted_pairs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <numeric>
#include <tuple>
#include <utility>

#include "tessera/core/internal/shape.h"

namespace tessera::internal {
namespace {

// A pass of the radix sort writes to no more places than the first-level cache has lines for.
constexpr int kMaxDigitBits = 10;

// Up to this many targets, the pairs are counted and placed at once, which halves their memory.
constexpr std::int64_t kMaxCountedTargets = 2048;

// Below this, clearing the counts takes longer than comparing.
constexpr std::size_t kMinRadixSort = 32;

// Sorts by target, keeping the order of the sources. Returns the one of the two that has the
// result.
std::span<IndexedPair> sort_by_target(std::span<IndexedPair> pairs, std::span<IndexedPair> spare,
                                      std::int64_t targets) {
  if (pairs.size() < kMinRadixSort) {
    std::ranges::sort(pairs, {},
                      [](IndexedPair pair) { return std::tuple(pair.target, pair.source); });
    return pairs;
  }
  const auto bits = static_cast<std::int64_t>(std::bit_width<std::uint64_t>(targets - 1));
  const std::int64_t digit_bits = bits == 0 ? 0 : ceil_div(bits, ceil_div(bits, kMaxDigitBits));
  const std::int64_t digits = std::int64_t{1} << digit_bits;
  for (std::int64_t shift = 0; shift < bits; shift += digit_bits) {
    const auto digit = [&](IndexedPair pair) { return (pair.target >> shift) & (digits - 1); };
    std::array<std::int64_t, 1 << kMaxDigitBits> next;
    std::fill_n(next.begin(), digits, 0);
    for (const IndexedPair pair : pairs) ++next[digit(pair)];
    std::exclusive_scan(next.begin(), next.begin() + digits, next.begin(), std::int64_t{0});
    for (const IndexedPair pair : pairs) spare[next[digit(pair)]++] = pair;
    std::swap(pairs, spare);
  }
  return pairs;
}

// Calls `visit(pair)` for each row that is not skipped. Returns false if an index is out of range.
template <typename Visit>
bool for_each_pair(const IndexedPlane& plane, std::int64_t skipped_row, const Visit& visit) {
  const auto walk = [&](const auto* index) {
    const std::int64_t rows = plane.rows;
    const std::int64_t table_rows = plane.table_rows;
    const std::int64_t stride = plane.index.row_stride;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::uint64_t target = wrap_index(index[row * stride], table_rows);
      if (target >= static_cast<std::uint64_t>(table_rows)) return false;
      const IndexedPair pair = {.target = static_cast<std::int64_t>(target), .source = row};
      if (pair.target != skipped_row) visit(pair);
    }
    return true;
  };
  return plane.index.dtype == DType::kInt64
             ? walk(static_cast<const std::int64_t*>(plane.index.data))
             : walk(static_cast<const std::int32_t*>(plane.index.data));
}

// These two return nothing if an index is out of range. This one needs room for the pairs once.
std::optional<std::span<IndexedPair>> count_into_place(const IndexedPlane& plane,
                                                       std::int64_t skipped_row,
                                                       IndexedPair* pairs) {
  std::array<std::int64_t, kMaxCountedTargets + 1> next;
  auto* const end = std::fill_n(next.data(), plane.table_rows + 1, 0);
  if (!for_each_pair(plane, skipped_row, [&](IndexedPair pair) { ++next[pair.target]; })) return {};
  std::exclusive_scan(next.data(), end, next.data(), std::int64_t{0});
  for_each_pair(plane, skipped_row, [&](IndexedPair pair) { pairs[next[pair.target]++] = pair; });
  return std::span(pairs, next[plane.table_rows]);
}

// This one needs it twice.
std::optional<std::span<IndexedPair>> read_and_sort(const IndexedPlane& plane,
                                                    std::int64_t skipped_row, IndexedPair* pairs) {
  IndexedPair* end = pairs;
  if (!for_each_pair(plane, skipped_row, [&](IndexedPair pair) { *end++ = pair; })) return {};
  return sort_by_target(std::span(pairs, end), std::span(end, end - pairs), plane.table_rows);
}

bool has_few_targets(const IndexedPlane& plane) {
  return plane.table_rows <= std::min(kMaxCountedTargets, plane.rows);
}

}  // namespace

SortedPairs::SortedPairs(const IndexedPlane& plane, std::int64_t skipped_row)
    : memory_((has_few_targets(plane) ? 1 : 2) * plane.rows * std::int64_t{sizeof(IndexedPair)}),
      pairs_(has_few_targets(plane)
                 ? count_into_place(plane, skipped_row, memory_.as<IndexedPair>())
                 : read_and_sort(plane, skipped_row, memory_.as<IndexedPair>())) {}

}  // namespace tessera::internal
