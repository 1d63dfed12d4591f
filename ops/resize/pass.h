// Pass: one table applied along one dimension of one tile, on the calling thread.

#pragma once

#include "tessera/core/list.h"
#include "tessera/ops/resize/axis_table.h"
#include "tessera/ops/resize/block.h"
#include "tessera/ops/resize/lane_windows.h"
#include "tessera/ops/resize/pass_cpu.h"

namespace tessera::internal::resize {

struct Pass {
  int dim;
  const AxisTable* table;
  // The table's columns and rows that the tile covers.
  Span source;
  Span target;
  const LaneWindows* windows;  // may be null
  bool reads_tensor;           // rather than the result of a pass, which is in the cache
  bool skips_rows = false;     // that the next pass does not read
};

// Runs the passes in order. What lies between them has the dtype of the weights, so pixels are
// rounded once. With `stream`, `to` is written around the cache where its alignment allows.
void run_passes(ListRef<Pass> passes, const Block& from, const Block& to, bool stream);

// Those of the instruction set in use.
const PassKernels& pass_kernels(DType from, DType to);

}  // namespace tessera::internal::resize
