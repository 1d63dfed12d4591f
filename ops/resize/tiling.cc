// The whole is halved until it is small enough: first between samples and planes, which share no
// pixels, and then across whichever axis is the longest, which keeps the shared borders short.

#include "tessera/ops/resize/tiling.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/shape.h"
#include "tessera/ops/resize/pass_cpu.h"

namespace tessera::internal::resize {
namespace {

// The elements of a tile, in the source or the target. What lies between two passes is smaller,
// and stays in the second-level cache. A small tensor gets smaller tiles, so that threads share it.
constexpr double kGreatestGoal = 64 << 10;
constexpr double kLeastGoal = 16 << 10;
constexpr double kMinTiles = 32;

// Up to this many, a tile stays whole if its halves would be inefficient.
constexpr double kMaxElements = 1 << 20;

// Neighbouring tiles both work on the pixels at their border, so a side has at least so many.
constexpr double kMinSide = 8;

// Prefetchers need long rows.
constexpr double kMinRowElements = 1024;

// For the same reason, the length of a row of narrow pixels is judged in runs of so many elements.
constexpr double kRunElements = 64;

class Tile {
 public:
  Tile(const Block& from, const Block& to)
      : sizes_(to.sizes), channels_(static_cast<double>(to.channels)) {
    for (int dim = 0; dim < kRank; ++dim) {
      ratio_[dim] = static_cast<double>(from.sizes[dim]) / static_cast<double>(to.sizes[dim]);
    }
  }

  const Extents& sizes() const { return sizes_; }

  double elements() const {
    double source = channels_;
    for (int dim = 0; dim < kRank; ++dim) source *= side(dim) * ratio_[dim];
    return std::max(source, channels_ * static_cast<double>(product(sizes_)));
  }

  // The best dimension to halve, among those that `allowed` accepts.
  template <typename Allowed>
  std::optional<int> choose(const Allowed& allowed) const {
    std::optional<int> best;
    for (int dim = 0; dim < kRank; ++dim) {
      if (sizes_[dim] == 1 || !allowed(dim)) continue;
      if (dim < kDepth) return dim;
      if (!best || length(dim) > length(*best)) best = dim;
    }
    return best;
  }

  bool halves_are_efficient(int dim) const {
    if (dim >= kDepth && shorter_side(dim) < 2 * kMinSide) return false;
    if (dim == kWidth) {
      return side(dim) * std::max(ratio_[dim], 1.0) * channels_ >= 2 * kMinRowElements;
    }
    double rows = 1;
    for (int outer = 0; outer < kWidth; ++outer) rows *= shorter_side(outer);
    return rows >= 2 * kBatchRows || channels_ >= kBatchRows;
  }

  // Long sides become whole batches of rows, and rows of floats whole cache lines.
  void halve(int dim) {
    const std::int64_t half = ceil_div(sizes_[dim], 2);
    sizes_[dim] = sizes_[dim] > kBatchRows ? ceil_div(half, kBatchRows) * kBatchRows : half;
  }

 private:
  double side(int dim) const { return static_cast<double>(sizes_[dim]); }
  double shorter_side(int dim) const { return side(dim) * std::min(ratio_[dim], 1.0); }

  double length(int dim) const {
    return shorter_side(dim) * (dim == kWidth ? std::min(channels_ / kRunElements, 1.0) : 1);
  }

  Extents sizes_;
  std::array<double, kRank> ratio_{};  // of the source's size to the target's
  double channels_;
};

}  // namespace

Extents choose_tile(const Block& from, const Block& to) {
  Tile tile(from, to);
  const double goal = std::clamp(tile.elements() / kMinTiles, kLeastGoal, kGreatestGoal);
  while (tile.elements() > goal) {
    std::optional<int> dim = tile.choose([&](int d) { return tile.halves_are_efficient(d); });
    if (!dim && tile.elements() > kMaxElements) dim = tile.choose([](int) { return true; });
    if (!dim) break;
    tile.halve(*dim);
  }
  return tile.sizes();
}

}  // namespace tessera::internal::resize
