#include "tessera/cuda/kernels/normalization/set_layout.h"

#include <algorithm>
#include <limits>

#include "tessera/cuda/kernels/teams/rooms.h"

namespace tessera::internal::cuda {
namespace {

// A channel with fewer positions is not a line of its own, whose sums would be a sizeable part of
// the traffic.
constexpr std::int64_t kShortestPlane = 32;

// A shorter run of a channel would use too little of the sectors that it is read in.
constexpr std::int64_t kShortestRunBytes = 64;

// Several blocks of this size fit a multiprocessor, and keep it busy while one waits at a meeting.
constexpr std::int64_t kGuestThreads = 160;

// Several waves of meetings cost more than this many rounds, all but one of which are read again
// from the L2 cache.
constexpr std::int64_t most_cached_rounds(Direction direction) {
  return direction == Direction::kForward ? 5 : 3;
}

// Parts that are merged take up to so many rounds, which makes fewer sums, as long as each
// multiprocessor still gets the second number of blocks.
constexpr std::int64_t kMostRounds = 8;
constexpr std::int64_t kBlocksPerMultiprocessor = 4;

// Blocks of stripes have this size, and a multiprocessor holds twice as many threads of them.
constexpr std::int64_t kStripeThreads = kMostTeamThreads / 2;

// A thread adds up so many samples one after another. More would cost accuracy.
constexpr std::int64_t kMostTurns = 64;

// Shorter columns would not fill a round, and their coefficients would cost more than their
// elements.
constexpr std::int64_t kShortestColumn = 32;

// A part of columns has at least so many rounds, since its sample and its sums cost one each.
constexpr std::int64_t kFewestRounds = 2;

// Blocks that do not fill a device evenly come in so many waves, of which only the last has gaps.
constexpr std::int64_t kWaves = 4;

constexpr std::int64_t kLargestInt = std::numeric_limits<int>::max();

}  // namespace

Columns::Columns(Lines all, std::int64_t element_size, Direction direction, Device device)
    : lines(all) {
  const std::int64_t packs = lines.inner / kLanes;
  tiles = Divider(blocks_for(packs, kMostPacks));
  width = Divider(blocks_for(packs, tiles.divisor()));
  height = Divider(kThreads / width.divisor());
  const std::int64_t per_round = height.divisor() * (kRoundBytes / (kLanes * element_size));
  const std::int64_t strips = lines.outer * tiles.divisor();
  const std::int64_t resident = limits_of(device).multiprocessors * resident_blocks(direction);
  const std::int64_t wanted =
      strips * kWaves <= resident ? resident / strips : blocks_for(resident * kWaves, strips);
  const std::int64_t rounds = std::clamp(blocks_for(lines.length, wanted * per_round),
                                         kFewestRounds, kLargestInt / 2 / per_round);
  rows = static_cast<int>(rounds * per_round);
  parts = Divider(blocks_for(lines.length, rows));
}

LaunchConfig Columns::config(Device device) const {
  return {.device = device,
          .blocks = lines.outer * parts.divisor() * tiles.divisor(),
          .threads = kThreads,
          .shared_bytes = kSharedBytes};
}

SetLayout::SetLayout(const normalization::Grouping& grouping, bool channels_last,
                     Direction direction, ParameterUse use, ListRef<const Tensor*> tensors) {
  const auto [method, samples, groups, per_group, plane] = grouping;
  const Tensor& first = *tensors[0];
  const Holds holds = holds_of(direction);
  const std::int64_t all_channels = groups * per_group;
  sets.period = grouping.sets();
  parameters.period = all_channels;
  bool has_runs = false;
  const auto cut_of = [&](Lines lines, std::int64_t stretch = 0) {
    return Cut(lines, holds, tensors, kMostPartThreads, stretch);
  };

  if (method == normalization::Method::kUnit) {
    cut = cut_of({samples, per_group, plane});
  } else if (grouping.pools_samples() && channels_last) {
    cut = cut_of({1, samples * plane, groups});
  } else if (grouping.pools_samples() && plane * first.element_size() < kShortestRunBytes) {
    cut = cut_of({1, samples, groups * plane});
    sets.stretch = parameters.stretch = plane;
  } else if (grouping.pools_samples() && first.numel() <= kLargestInt) {
    cut = cut_of({groups, samples * plane, 1}, plane);
    cut.lay_in_runs(plane);
    has_runs = true;
  } else if (channels_last) {
    cut = cut_of({samples, plane, all_channels});
    sets.stretch = per_group;
  } else if (per_group == 1 || use == ParameterUse::kNone) {
    cut = cut_of({samples * groups, per_group * plane, 1});
  } else {
    const bool is_backward = direction == Direction::kBackward;
    cut = Cut({samples * groups, per_group * plane, 1}, holds, tensors,
              is_backward ? kMostTeamThreads : kMostPartThreads, plane > 1 ? plane : 0);
    // A line for each channel gives the gradients of the parameters with the least memory. Without
    // those it costs a second pass, unless the set needs that anyway.
    const bool prefers_planes = is_backward && plane >= kShortestPlane &&
                                (use == ParameterUse::kDifferentiated || cut.is_split());
    if (prefers_planes || (plane > 1 && cut.lines.length > kLargestInt / 2)) {
      cut = cut_of({samples * all_channels, plane, 1});
      sets.stretch = per_group;
    } else {
      parameters.period = groups;
      channels = per_group;
      positions = Divider(plane);
    }
  }
  has_plain_rows = cut.lines.inner == 1 &&
                   (use == ParameterUse::kNone || (groups == 1 && channels == cut.lines.length));
  choose_route(has_runs, direction, first.device());
  if (route == Route::kMerge && cut.lines.inner % Columns::kLanes == 0 &&
      cut.lines.length >= kShortestColumn && first.element_size() < 8 && are_aligned(tensors)) {
    columns = Columns(cut.lines, first.element_size(), direction, first.device());
  }
}

void SetLayout::choose_route(bool has_runs, Direction direction, Device device) {
  const std::int64_t lines = cut.lines.count();
  if (sets.period == lines && !cut.is_split() && !has_runs) {
    route = Route::kOneTeam;
    return;
  }
  if (direction == Direction::kBackward && is_weighted()) return;

  const std::int64_t multiprocessors = limits_of(device).multiprocessors;
  if (sets.period == lines && cut.lines.inner == 1) {
    const std::int64_t guests = lines <= kRooms ? kMostGuests : 1;
    const std::int64_t needed = cut.threads_per_line();
    const std::int64_t in_one_wave =
        std::clamp<std::int64_t>(2 * multiprocessors / lines, 1, guests);
    if (const std::int64_t rounds = blocks_for(needed, in_one_wave * kMostPartThreads);
        rounds > 1 && rounds <= most_cached_rounds(direction)) {
      cut.take_rounds(rounds, kMostPartThreads);
      route = Route::kMeeting;
      return;
    }
    const std::int64_t rounds = blocks_for(needed, guests * kMostPartThreads);
    // More rounds are as good as two passes, unless they leave multiprocessors idle.
    if (rounds == 1 || lines * guests >= multiprocessors) {
      const bool has_small_guests = cut.is_split() && needed <= guests * kGuestThreads * rounds;
      cut.take_rounds(rounds, has_small_guests ? kGuestThreads : kMostPartThreads);
      route = Route::kMeeting;
      return;
    }
  }
  if (!cut.is_split()) return;
  const std::int64_t spare =
      cut.config(device).blocks.x / (kBlocksPerMultiprocessor * multiprocessors);
  const std::int64_t most = std::min<std::int64_t>(kMostRounds, cut.parts.divisor());
  cut.take_rounds(std::clamp<std::int64_t>(spare, 1, most), kMostPartThreads);
}

Stripes::Stripes(const SetLayout& layout, Device device)
    : teams(layout.cut.lines.count() / layout.parameters.period, layout.cut.teams.size.divisor(), 1,
            kStripeThreads) {
  const LaunchConfig config = teams.config(device);
  turns = static_cast<int>(config.blocks.x);
  const std::int64_t resident =
      limits_of(device).multiprocessors * (kMostTeamThreads / config.threads.x);
  const std::int64_t per_wave =
      std::max<std::int64_t>(resident / (layout.parameters.period * layout.cut.parts.divisor()), 1);
  count =
      Divider(std::min<std::int64_t>(turns, per_wave * blocks_for(turns, per_wave * kMostTurns)));
  to_next_turn = (layout.cut.is_reversed ? -1 : 1) * layout.cut.lines.length *
                 layout.parameters.period * teams.per_block * count.divisor();
}

}  // namespace tessera::internal::cuda
