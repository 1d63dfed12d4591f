// Writing and adding where each element has an index of its own, and there are many lines along
// `dim`. Only the positions of one line can collide, so a warp takes whole lines, in order, and
// needs no sort and no atomics.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/cuda/kernels/indexing/targets.h"

namespace tessera::internal::cuda {

struct WarpLines {
  Targets targets;  // by line
  int count;
  int size;
  int lines_per_warp;  // a power of two; its lanes take turns among them
  int row_bits;
};

// Nothing, unless the lines are enough to fill the device.
std::optional<WarpLines> warp_lines_of(const IndexPairing& pairing);

// Both check the index first.
void put_lines(const WarpLines& lines, const IndexPairing& pairing);
void add_lines(const WarpLines& lines, const IndexPairing& pairing,
               double weight);  // float32 or 64

}  // namespace tessera::internal::cuda
