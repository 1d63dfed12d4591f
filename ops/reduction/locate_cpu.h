// The kernels behind locate.h.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/reduction/extremes_cpu.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {

// The best element so far of each line. A kernel may go on to the end of a cache line.
struct Leaders {
  void* values;
  void* positions;        // integers as wide as the values
  std::int64_t searched;  // the elements of each line before this tile; with 0, nothing is set yet
};

// Each brings `leaders` up to date with one more tile.
struct LocateKernels {
  // The lines are the rows, of which `extremes` has the largest or smallest element.
  void (*rows)(const Leaders& leaders, const FoldTile& tile, const void* extremes);
  void (*columns)(const Leaders& leaders, const FoldTile& tile);
};

// `dtype` is one that arithmetic is done in.
template <typename Isa>
LocateKernels locate_kernels_cpu(Isa, Extreme which, DType dtype);

}  // namespace tessera::internal
