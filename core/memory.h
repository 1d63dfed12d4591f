// Watching and bounding the memory behind CPU tensors.
//
// Freed tensor memory is kept for the next tensor, because faulting in fresh pages costs more than
// most operators do. Tensors of up to 512 bytes come from malloc and are not counted here. Of the
// scratch blocks under 256 KiB that threads hold side by side, the peak counts one thread's.

#pragma once

#include <cstdint>

namespace tessera {

struct MemoryStats {
  std::int64_t allocated_bytes = 0;       // in live tensors
  std::int64_t peak_allocated_bytes = 0;  // since the start or reset_peak_memory_stats()
  std::int64_t cached_bytes = 0;          // kept for reuse: the shared cache and this thread's
  std::int64_t system_allocations = 0;    // requests that no cache could serve
};

MemoryStats memory_stats();
void reset_peak_memory_stats();

// Returns the shared cache and this thread's to the system.
void empty_cache();

// Bounds the shared cache and returns the previous bound, which at first is a quarter of the
// memory that the process may use. Each thread also keeps up to 4 MiB of small blocks, or `bytes`
// if that is less.
std::int64_t set_cache_limit(std::int64_t bytes);

}  // namespace tessera
