// Applying a table to each axis of a block, tile by tile on the thread pool.

#pragma once

#include <array>
#include <optional>

#include "tessera/ops/resize/axis_table.h"
#include "tessera/ops/resize/block.h"

namespace tessera::internal::resize {

// By dimension of a Block. One that has no table stays as it is.
using Tables = std::array<std::optional<AxisTable>, kRank>;

// There is at least one table, and `to` has no gaps.
void resample(const Block& from, const Block& to, const Tables& tables);

// Whether the filter leaves out many pixels of a cache line or more. The pass along rows then comes
// first, and reads only what counts.
bool skips_whole_pixels(const Tables& tables, const Block& from);

}  // namespace tessera::internal::resize
