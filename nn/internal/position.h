// Indexing a container of modules as Python does.

#pragma once

#include <cstdint>

#include "tessera/core/internal/check.h"

namespace tessera::internal {

inline std::int64_t position_in(const char* container, std::int64_t index, std::int64_t size) {
  check(index >= -size && index < size, container, ": index ", index, " is out of range for ", size,
        " modules");
  return index < 0 ? index + size : index;
}

}  // namespace tessera::internal
