// The kernel behind PackedMask.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// Sets a bit for each of `count` contiguous elements that is not zero, and clears the rest of the
// last word. Returns how many it set.
template <typename Isa>
std::int64_t pack_nonzero_cpu(Isa, const void* elements, DType dtype, std::int64_t count,
                              std::uint64_t* words);

}  // namespace tessera::internal
