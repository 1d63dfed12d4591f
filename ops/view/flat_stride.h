// Whether several dimensions can be walked as one.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "tessera/core/list.h"

namespace tessera::internal {

// The stride that visits a layout in row-major order, if there is one.
inline std::optional<std::int64_t> flat_stride(IntList sizes, IntList strides) {
  std::int64_t stride = 1;
  std::int64_t count = 1;
  for (std::size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] <= 1) continue;
    if (count == 1) stride = strides[d];
    if (strides[d] != stride * count) return std::nullopt;
    count *= sizes[d];
  }
  return stride;
}

}  // namespace tessera::internal
