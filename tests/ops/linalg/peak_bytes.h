#pragma once

#include <cstdint>

#include "tessera/core/memory.h"

namespace tessera::harness {

// The most memory that `action` has in use at once, beyond what was before.
template <typename Action>
std::int64_t peak_bytes_of(const Action& action) {
  const std::int64_t before = memory_stats().allocated_bytes;
  reset_peak_memory_stats();
  action();
  return memory_stats().peak_allocated_bytes - before;
}

}  // namespace tessera::harness
