// Asking for the memory that a loop along an array is about to reach. For `cpu_srcs` only.
//
// A prefetch is free only within the data. One in a page that has never been touched walks the page
// tables each time, which in a virtual machine takes about a hundred cycles. So a loop may overrun
// the end of a large tensor, but not that of every row, tile or small tensor.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Covers a trip to memory at one core's bandwidth, with room to spare.
inline constexpr std::int64_t kAheadBytes = 2048;

// Some processors' own prefetchers stop at each page, and start again too late for a loop that has
// much else to do.
TESSERA_INLINE void prefetch_ahead_of(const void* position, std::uintptr_t bytes = kAheadBytes) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(position) + bytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): may be past the end of the array.
  __builtin_prefetch(reinterpret_cast<const void*>(ahead));
}

// For a loop that stores a V at `position`: a store that misses holds up those behind it. Narrower
// vectors would ask for each line several times, so they ask for none.
template <Vector V>
TESSERA_INLINE void prefetch_for_stores([[maybe_unused]] const void* position) {
  if constexpr (sizeof(V) == 64) prefetch_ahead_of(position, 1024);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
