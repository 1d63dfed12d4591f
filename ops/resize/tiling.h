// How a resize is cut into tiles, each of which goes through all its passes in one core's cache.

#pragma once

#include "tessera/ops/resize/block.h"

namespace tessera::internal::resize {

// The size of a tile of `to`. It depends on the shapes alone.
Extents choose_tile(const Block& from, const Block& to);

}  // namespace tessera::internal::resize
