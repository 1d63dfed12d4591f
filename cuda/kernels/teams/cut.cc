#include "tessera/cuda/kernels/teams/cut.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tessera::internal::cuda {
namespace {

// The unit in which memory is read, and the widest access of one thread.
constexpr std::int64_t kSectorBytes = 32;
constexpr std::int64_t kAccessBytes = 16;

// A shorter line gains less from packs than its edges cost.
constexpr std::int64_t kShortestWithEdges = 256;

// A looping thread takes this many items before its team gets another.
constexpr std::int64_t kItemsPerThread = 4;

std::int64_t power_of_two_from(std::int64_t number) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(number)));
}

// A warp takes as many lines side by side as it can. It gives that up, down to a sector, if whole
// lines then fit a block.
std::int64_t lines_across(Lines lines, std::int64_t threads, std::int64_t most_threads,
                          std::int64_t element_size) {
  const std::int64_t widest = power_of_two_from(std::min<std::int64_t>(lines.inner, kWarpSize));
  const std::int64_t narrowest = std::min(widest, kSectorBytes / element_size);
  for (std::int64_t across = widest; across >= narrowest; across /= 2) {
    if (across * threads <= most_threads) return across;
  }
  return widest;
}

// A short line in packs gets threads enough for each access to fill a sector, and up to a cache
// line while that leaves each a few packs. With single elements, more threads would only add empty
// slots.
std::int64_t threads_for_width(std::int64_t line_bytes) {
  constexpr std::int64_t kCacheLineBytes = 128;
  constexpr std::int64_t kFewestPacks = 4;
  const std::int64_t bytes = std::clamp(line_bytes / kFewestPacks, kSectorBytes, kCacheLineBytes);
  return blocks_for(std::min(bytes, line_bytes), kAccessBytes);
}

// Up to this length, Holds::kFewElements is quicker than `cut` on an H100.
std::int64_t longest_with_few(const Cut& cut, std::int64_t element_size) {
  if (cut.lines.inner > 1) return kFewSlots;
  const std::int64_t threads = cut.is_packed ? 4 : 16;
  return threads * (element_size == 4 ? 2 : 1) * kFewSlots;
}

}  // namespace

bool are_aligned(ListRef<const Tensor*> tensors) {
  return std::ranges::all_of(tensors, [](const Tensor* tensor) {
    return !tensor->defined() ||
           reinterpret_cast<std::uintptr_t>(tensor->data_ptr()) % kAccessBytes == 0;
  });
}

Lines Lines::along(IntList sizes, std::int64_t dim) {
  Lines lines;
  for (std::int64_t d = 0; d < std::ssize(sizes); ++d) {
    (d < dim ? lines.outer : d == dim ? lines.length : lines.inner) *= sizes[d];
  }
  return lines;
}

Teams::Teams(std::int64_t wanted, std::int64_t threads, int side_by_side,
             std::int64_t block_threads)
    : count(wanted), across(side_by_side) {
  // A band is a power of two within a warp, or else whole warps.
  const std::int64_t per_warp = kWarpSize / side_by_side;
  threads =
      threads < per_warp ? power_of_two_from(threads) : blocks_for(threads, per_warp) * per_warp;
  size = Divider(threads);
  const std::int64_t band = threads * side_by_side;
  const std::int64_t bands_per_warp = std::max<std::int64_t>(kWarpSize / band, 1);
  const std::int64_t bands = std::clamp<std::int64_t>(
      blocks_for(wanted, side_by_side), 1, std::max<std::int64_t>(block_threads / band, 1));
  per_block = static_cast<int>(blocks_for(bands, bands_per_warp) * bands_per_warp * side_by_side);
  warp_span = static_cast<int>(
      power_of_two_from(std::min<std::int64_t>(band / kWarpSize * side_by_side, kWarpSize)));
}

Teams Teams::looping(std::int64_t wanted, std::int64_t items, int side_by_side) {
  const std::int64_t most = kMostTeamThreads / side_by_side;
  return {wanted, std::min(blocks_for(items, kItemsPerThread), most), side_by_side};
}

LaunchConfig Teams::config(Device device, std::int64_t copies) const {
  const int threads = per_block * size.divisor();
  // A value for each team of each warp, and never less than `block_reduce` takes.
  const int values = std::max(threads / kWarpSize * across.divisor(), kWarpSize);
  return {.device = device,
          .blocks = blocks_for(count, per_block) * copies,
          .threads = threads,
          .shared_bytes = values * kValueBytes};
}

Cut::Cut(Lines all, Holds holds, ListRef<const Tensor*> tensors, std::int64_t most_threads,
         std::int64_t stretch)
    : lines(all), pitch(all.length) {
  const std::int64_t element_size = tensors[0]->element_size();
  // Single elements of 8 bytes are wide enough.
  is_packed = lines.inner == 1 && element_size < 8 &&
              (lines.length | stretch) * element_size % kAccessBytes == 0 && are_aligned(tensors);
  make_teams(holds, element_size, 1, most_threads);
}

Cut Cut::with_edges(Lines all, Holds holds, ListRef<const Tensor*> tensors) {
  Cut cut(all, holds, tensors);
  const std::int64_t element_size = tensors[0]->element_size();
  if (all.length <= longest_with_few(cut, element_size)) {
    cut.is_packed = false;
    cut.make_teams(Holds::kFewElements, element_size, 1, kMostTeamThreads);
  } else if (!cut.is_packed && all.inner == 1 && element_size < 8 &&
             all.length >= kShortestWithEdges && all.length < std::numeric_limits<int>::max() &&
             are_aligned(tensors)) {
    cut.is_packed = true;
    cut.make_teams(holds, element_size, 2 * kAccessBytes / element_size, kMostTeamThreads);
  }
  return cut;
}

void Cut::make_teams(Holds holds, std::int64_t element_size, std::int64_t fewest_threads,
                     std::int64_t most_threads) {
  slots = slots_for(holds, element_size, is_packed);
  const std::int64_t needed = threads_per_line();
  const std::int64_t across = lines_across(lines, needed, most_threads, element_size);
  const std::int64_t even = blocks_for(needed, blocks_for(needed, most_threads / across));
  const std::int64_t for_width = is_packed ? threads_for_width(lines.length * element_size) : 1;
  teams =
      Teams(lines.count(), std::max({even, for_width, fewest_threads}), static_cast<int>(across));
  parts = Divider(blocks_for(needed, teams.size.divisor()));
}

void Cut::fill_blocks(std::int64_t threads) {
  teams =
      Teams(teams.count, teams.size.divisor(), teams.across.divisor(), power_of_two_from(threads));
}

void Cut::take_rounds(std::int64_t count, std::int64_t most_threads) {
  const int across = teams.across.divisor();
  const std::int64_t needed = blocks_for(threads_per_line(), count);
  const std::int64_t even = blocks_for(needed, blocks_for(needed, most_threads / across));
  teams = Teams(teams.count, std::max<std::int64_t>(even, kWarpSize / across), across, kWarpSize);
  parts = Divider(blocks_for(needed, teams.size.divisor()));
  rounds = static_cast<int>(count);
}

void Cut::lay_in_runs(std::int64_t run_length) {
  pitch = run_length;
  run = Divider(run_length);
  gap = static_cast<int>((lines.count() - 1) * run_length);
}

Cut Cut::reversed() const {
  Cut cut = *this;
  cut.is_reversed = !is_reversed;
  return cut;
}

}  // namespace tessera::internal::cuda
