// Cutting a pooling into tiles, each of which one thread computes in its cache. The cuts depend on
// shapes and strides alone.

#pragma once

#include <cstdint>

#include "tessera/core/internal/parallel.h"
#include "tessera/ops/pooling/block.h"
#include "tessera/ops/pooling/geometry.h"

namespace tessera::internal::pooling {

enum class Direction : std::uint8_t {
  kForward,  // from the input to the windows
  kSum,      // the same, for passes that may come in any order
  kAdjoint,  // from the windows to the input
  // The same, for a kernel that goes by positions in a plane: a tile is one run of them.
  kScatter,
};

// The targets of the tiles do not overlap. A source holds all that its target depends on, and is
// never empty.
struct Tile {
  Box source;
  Box target;
};

class Tiling {
 public:
  // `input` is the input of the pooling, or its gradient. Refers to `geometry`.
  Tiling(const Geometry& geometry, const Block& input, Direction direction);

  Order order() const { return order_; }

  // Calls `visit(tile)` for each tile, on all threads.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    parallel_for(count_, 1, [&](std::int64_t index, std::int64_t) { visit(tile(index)); });
  }

 private:
  Tile tile(std::int64_t index) const;

  const Geometry* geometry_;
  Direction direction_;
  Order order_;
  Extents sizes_{};  // of the whole target
  Extents sides_{};  // of a tile's
  std::int64_t count_ = 1;
};

}  // namespace tessera::internal::pooling
