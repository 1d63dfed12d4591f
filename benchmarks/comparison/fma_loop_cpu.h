// A loop that does nothing but multiply and add, as fast as one core can.

#pragma once

#include <cstdint>

#include "tessera/core/internal/isa.h"

namespace tessera::internal {

// Runs `steps` steps in float32 and returns how many floating-point operations that was.
template <typename Isa>
std::int64_t fma_loop_cpu(Isa, std::int64_t steps);

}  // namespace tessera::internal
