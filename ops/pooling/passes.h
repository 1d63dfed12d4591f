// Pooling one tile on the calling thread, in one pass per axis.
//
// Maxima go from the innermost axis outwards. Since each pass keeps the first of equal elements and
// the last NaN, together they keep what a walk over the window in row-major order would.

#pragma once

#include <array>

#include "tessera/ops/pooling/block.h"
#include "tessera/ops/pooling/geometry.h"
#include "tessera/ops/pooling/pass_cpu.h"
#include "tessera/ops/pooling/tiling.h"

namespace tessera::internal::pooling {

// The dtype of the positions that go with elements of `dtype`.
constexpr DType position_dtype(DType dtype) {
  return size_of(dtype) == 4 ? DType::kInt32 : DType::kInt64;
}

class Passes {
 public:
  struct Plan {
    const Geometry* geometry;
    Order order;
    Fold fold;
    DType dtype;  // of the arithmetic
    bool adjoint = false;
  };

  Passes(const Plan& plan, const Tile& tile) : plan_(plan), tile_(tile) {}

  // Pools `source`, the tile's part of a tensor, into scratch memory that this object keeps.
  Block run(const Block& source) { return run_passes(source, nullptr); }

  // The same into `target`.
  void run_into(const Block& target, const Block& source);

  // After a run with Fold::kLocatedMax: where in its plane of the input each maximum is.
  const Block& positions() const { return positions_; }

 private:
  // Writes straight to `target` if there is one.
  Block run_passes(const Block& source, const Block* target);
  void run_pass(int dim, const Block& from, const Block& to, const Block& to_positions) const;
  bool needs_pass(int dim) const;

  Plan plan_;
  Tile tile_;
  Block positions_;
  // The passes write to these in turns.
  std::array<Stage, 2> value_stages_;
  std::array<Stage, 2> position_stages_;
};

}  // namespace tessera::internal::pooling
