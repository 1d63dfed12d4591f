// Copying chosen pixels, bit for bit: all there is to a nearest resize.

#pragma once

#include <array>

#include "tessera/core/tensor.h"
#include "tessera/ops/resize/block.h"

namespace tessera::internal::resize {

// By spatial dimension of a Block, the int64 source of each target pixel. A dimension whose tensor
// is undefined stays as it is.
using Picks = std::array<Tensor, kRank>;

// `to` has no gaps.
void pick(const Block& from, const Block& to, const Picks& picks);

}  // namespace tessera::internal::resize
