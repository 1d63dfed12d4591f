#include "tessera/ops/resize/resample.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/resize/lane_windows.h"
#include "tessera/ops/resize/pass.h"
#include "tessera/ops/resize/tiling.h"

namespace tessera::internal::resize {
namespace {

// Making lane windows costs as much as they save on about this many rows.
constexpr std::int64_t kMinRowsForWindows = 16;

// What the tiles at one position along a dimension have in common.
struct Segment {
  Span source{};
  Span target{};
  std::optional<LaneWindows> windows;
};

using Segments = absl::InlinedVector<Segment, 1>;

Span nth_span(std::int64_t place, std::int64_t side, std::int64_t size) {
  return {.first = place * side, .count = std::min(side, size - place * side)};
}

Segments cut(const AxisTable& table, std::int64_t side, bool with_windows, std::int64_t channels) {
  Segments segments(ceil_div(table.target_size(), side));
  parallel_for(std::ssize(segments), grain_for(side), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t place = begin; place < end; ++place) {
      auto& [source, target, windows] = segments[place];
      target = nth_span(place, side, table.target_size());
      // An axis that is not cut keeps its unused pixels too, so that it has no gaps.
      source = segments.size() == 1 ? Span{0, table.source_size()} : table.sources_of(target);
      if (with_windows) windows = LaneWindows::make(table, source, target, channels);
    }
  });
  return segments;
}

// The pass along rows costs the most per element, so it runs when there are the fewest: after the
// passes that shrink and before those that enlarge. The outermost axis, whose runs are the longest,
// then comes next to the larger of the two tensors.
absl::InlinedVector<int, 3> order_of_passes(const Tables& tables) {
  absl::InlinedVector<int, 3> order;
  if (tables[kWidth]) order.push_back(kWidth);
  for (const int dim : {kHeight, kDepth}) {
    const std::optional<AxisTable>& table = tables[dim];
    if (!table) continue;
    order.insert(table->target_size() < table->source_size() ? order.begin() : order.end(), dim);
  }
  return order;
}

}  // namespace

bool skips_whole_pixels(const Tables& tables, const Block& from) {
  const auto skips = [](const std::optional<AxisTable>& table) {
    return table && 3 * table->target_size() * table->max_taps() <= 2 * table->source_size();
  };
  return from.channels * size_of(from.dtype) >= kCacheLineBytes && !tables[kDepth] &&
         tables[kHeight] && skips(tables[kWidth]) &&
         tables[kHeight]->target_size() * tables[kHeight]->max_taps() <=
             tables[kHeight]->source_size();
}

void resample(const Block& from, const Block& to, const Tables& tables) {
  const Extents tile = choose_tile(from, to);
  Extents grid{};
  std::array<Segments, kRank> segments;
  for (int dim = 0; dim < kRank; ++dim) {
    grid[dim] = ceil_div(to.sizes[dim], tile[dim]);
    if (const auto& table = tables[dim]) {
      const bool with_windows =
          dim == kWidth && product(from.sizes, 0, kWidth) >= kMinRowsForWindows;
      segments[dim] = cut(*table, tile[dim], with_windows, to.channels);
    }
  }
  const bool skips = skips_whole_pixels(tables, from);
  const auto order = skips ? absl::InlinedVector<int, 3>{kWidth, kHeight} : order_of_passes(tables);
  const bool stream = should_stream(to);

  parallel_for(product(grid), 1, [&](std::int64_t index, std::int64_t /*end*/) {
    Block source = from;
    Block target = to;
    absl::InlinedVector<Pass, 3> passes(order.size());
    for (int dim = kWidth; dim >= 0; index /= grid[dim--]) {
      const std::int64_t place = index % grid[dim];
      const Span span = nth_span(place, tile[dim], to.sizes[dim]);
      target.narrow(dim, span);
      if (const auto& table = tables[dim]) {
        const Segment& segment = segments[dim][place];
        source.narrow(dim, segment.source);
        passes[std::ranges::find(order, dim) - order.begin()] = {
            .dim = dim,
            .table = &*table,
            .source = segment.source,
            .target = span,
            .windows = segment.windows ? &*segment.windows : nullptr,
            .reads_tensor = dim == order.front(),
            .skips_rows = skips && dim == kWidth};
      } else {
        source.narrow(dim, span);
      }
    }
    run_passes(passes, source, target, stream);
  });
}

}  // namespace tessera::internal::resize
