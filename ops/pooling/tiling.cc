#include "tessera/ops/pooling/tiling.h"

#include <algorithm>
#include <array>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/pooling/pass_cpu.h"

namespace tessera::internal::pooling {
namespace {

// The input of a tile. What the first pass makes of it then stays close to the first-level cache.
constexpr std::int64_t kTileInput = 16384;

// The limits of tile_input.
constexpr std::int64_t kLargestTileFactor = 4;
constexpr std::int64_t kEnoughTiles = 32;

// Neighbouring tiles both read where their windows overlap. A tile is this many times as long.
constexpr std::int64_t kOverlapRatio = 8;

// The lanes of a usual vector and of the widest.
constexpr std::int64_t kUsualLanes = 8;
constexpr std::int64_t kMostLanes = 16;

// Contiguous runs are not cut below this length, so that they use whole cache lines and vectors.
constexpr std::int64_t kShortestRun = 128;

// A row of pixels is not cut below this many elements, since a hardware prefetcher starts anew in
// each.
constexpr std::int64_t kShortestPixelRow = 4096;

bool is_forward(Direction direction) {
  return direction == Direction::kForward || direction == Direction::kSum;
}

bool has_channels_last(const Block& block) {
  return block.sizes[kChannels] > 1 && block.strides[kChannels] == 1 &&
         block.sizes[kDepth] * block.sizes[kHeight] * block.sizes[kWidth] > 1;
}

// Whether most vectors of a pass along rows would be filled a lane at a time. Those at the ends of
// a row may be, even if the others are transposed.
bool gathers_taps(const Axis& row, DType dtype) {
  const InstructionSet set = instruction_set();
  const bool transposes = set != InstructionSet::kAvx512 && row.windows >= 4 * kMostLanes &&
                          suits_squares(row, vector_bytes(set) / size_of(dtype));
  return row.stride > largest_quick_stride(dtype) && !transposes;
}

// Keeps the order of the input unless that would leave lanes empty, or fill them one at a time.
Order choose_order(const Geometry& geometry, const Block& input, Direction direction) {
  const Axis& row = geometry.axis(kWidth);
  const bool channels_last = has_channels_last(input);
  if (direction == Direction::kScatter) return channels_last ? Order::kInterleaved : Order::kPlanar;
  if (!suits_rows(row)) return Order::kInterleaved;
  const bool forward = is_forward(direction);
  const std::int64_t width = forward ? row.windows : row.size;
  const std::int64_t channels = input.sizes[kChannels];
  // A sum goes along rows last, and may have few left by then.
  const bool rows_are_few = direction == Direction::kSum && row.size >= kMostLanes &&
                            geometry.axis(kHeight).stride >= kUsualLanes;
  const bool gathers = forward && gathers_taps(row, compute_dtype(input.dtype));
  const bool rows_are_slow = channels_last || ((width < kMostLanes || gathers) && !rows_are_few);
  return rows_are_slow && channels >= std::min(width, kUsualLanes) ? Order::kInterleaved
                                                                   : Order::kPlanar;
}

// The elements of the input under so many adjacent windows.
std::int64_t covered(const Axis& axis, std::int64_t windows) {
  return std::min(axis.size, (windows - 1) * axis.stride + std::max(reach(axis), axis.stride));
}

// An input that is read where it lies need not stay in the cache. So where long strides leave
// little of it, tiles may be larger, as long as there are enough for the threads.
std::int64_t tile_input(const Geometry& geometry, const Block& input, Order order) {
  const bool is_staged = input.dtype != compute_dtype(input.dtype) ||
                         has_channels_last(input) != (order == Order::kInterleaved);
  if (is_staged) return kTileInput;
  std::int64_t factor = kLargestTileFactor;
  std::int64_t elements = input.sizes[0] * input.sizes[kChannels];
  for (int dim = kDepth; dim < kRank; ++dim) {
    if (input.sizes[dim] > 1) factor = std::min(factor, geometry.axis(dim).stride / 2);
    elements *= input.sizes[dim];
  }
  return std::max(kTileInput, std::min(factor * kTileInput, elements / kEnoughTiles));
}

// The sides of a tile, with spatial ones in windows. Dimensions are cut from the outermost in the
// input inwards, each as far as is needed and worthwhile.
Extents choose_sides(const Geometry& geometry, const Block& input, Order order, bool whole_rows) {
  const bool channels_last = has_channels_last(input);
  Extents sides = input.sizes;
  Extents least = {1, 1, 1, 1, 1};
  if (order == Order::kInterleaved) least[kChannels] = kMostLanes;
  if (channels_last) least[kChannels] = whole_rows ? sides[kChannels] : kShortestRun;
  bool has_outer_axis = false;
  for (int dim = kDepth; dim < kRank; ++dim) {
    const Axis& axis = geometry.axis(dim);
    const std::int64_t overlap = std::clamp<std::int64_t>(reach(axis) - axis.stride, 0, axis.size);
    sides[dim] = axis.windows;
    least[dim] = std::max<std::int64_t>(
        std::min(ceil_div(overlap, axis.stride), axis.windows / kOverlapRatio + 1) * kOverlapRatio,
        dim == kWidth && order == Order::kPlanar ? kShortestRun : 1);
    if (dim == kWidth && channels_last) {
      least[dim] = std::max(least[dim], kShortestPixelRow / sides[kChannels] / axis.stride);
    }
    if (whole_rows && has_outer_axis) least[dim] = axis.windows;
    has_outer_axis = has_outer_axis || axis.size > 1;
  }

  const auto extent = [&](int dim) {
    return dim < kDepth ? sides[dim] : covered(geometry.axis(dim), sides[dim]);
  };
  const std::int64_t most = tile_input(geometry, input, order);
  const auto dims = dims_of(channels_last ? Order::kInterleaved : Order::kPlanar);
  for (int i = kRank - 1; i >= 0; --i) {
    const int dim = dims[i];
    std::int64_t elements = 1;
    for (int other = 0; other < kRank; ++other) elements *= extent(other);
    if (elements <= most) break;
    const std::int64_t wanted = std::max(sides[dim] / ceil_div(elements, most), least[dim]);
    // Channels come in whole vectors, and the rest in equal parts.
    sides[dim] = dim == kChannels ? std::min(sides[dim], wanted / least[dim] * least[dim])
                                  : ceil_div(sides[dim], ceil_div(sides[dim], wanted));
  }
  return sides;
}

Span source_of(const Axis& axis, Span target, Direction direction) {
  if (is_forward(direction)) {
    const std::int64_t first = std::max<std::int64_t>(start_of(axis, target.first), 0);
    const std::int64_t end = start_of(axis, target.first + target.count - 1) + reach(axis);
    return {.first = first, .count = std::min(end, axis.size) - first};
  }
  const Span windows = windows_over(axis, target);
  return windows.count > 0 ? windows : Span{.first = axis.windows - 1, .count = 1};
}

}  // namespace

Tiling::Tiling(const Geometry& geometry, const Block& input, Direction direction)
    : geometry_(&geometry),
      direction_(direction),
      order_(choose_order(geometry, input, direction)),
      sizes_(input.sizes),
      sides_(choose_sides(geometry, input, order_, direction == Direction::kScatter)) {
  for (int dim = kDepth; dim < kRank; ++dim) {
    const Axis& axis = geometry.axis(dim);
    if (is_forward(direction)) {
      sizes_[dim] = axis.windows;
    } else {
      sides_[dim] = sides_[dim] == axis.windows ? axis.size : sides_[dim] * axis.stride;
    }
  }
  for (int dim = 0; dim < kRank; ++dim) count_ *= ceil_div(sizes_[dim], sides_[dim]);
}

Tile Tiling::tile(std::int64_t index) const {
  Tile result{};
  for (int dim = kWidth; dim >= 0; --dim) {
    const std::int64_t places = ceil_div(sizes_[dim], sides_[dim]);
    const std::int64_t first = index % places * sides_[dim];
    const Span target = {.first = first, .count = std::min(sides_[dim], sizes_[dim] - first)};
    result.target[dim] = target;
    result.source[dim] =
        dim < kDepth ? target : source_of(geometry_->axis(dim), target, direction_);
    index /= places;
  }
  return result;
}

}  // namespace tessera::internal::pooling
