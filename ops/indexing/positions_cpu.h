// The kernels behind PackedMask and nonzero.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// Sets a bit for each of `count` contiguous elements that is not zero, and clears the rest of the
// last word. Returns how many it set.
template <typename Isa>
std::int64_t pack_nonzero_cpu(Isa, const void* elements, DType dtype, std::int64_t count,
                              std::uint64_t* words);

// Leaves the remainders in `positions`, which are below 2^50 since each has a bit in a mask.
template <typename Isa>
void divide_positions_cpu(Isa, std::int64_t* positions, std::int64_t* quotients, std::int64_t count,
                          std::int64_t divisor);

}  // namespace tessera::internal
