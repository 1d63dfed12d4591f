// Which arguments of a kernel it should prefetch.

#pragma once

#include <cstdint>

#include "tessera/core/internal/tensor_impl.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// Whether `position` is in the memory of `tensor` rather than in a copy, and that memory is too
// large to be in cache. Elsewhere a loop would mostly prefetch beyond its data
// (core/math/prefetch.h).
inline bool repays_prefetching(const Tensor& tensor, const void* position) {
  constexpr std::int64_t kCachedBytes = 256 << 10;
  const Storage& storage = *impl_of(tensor).storage;
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(position) - reinterpret_cast<std::uintptr_t>(storage.data);
  return storage.bytes > kCachedBytes && offset < static_cast<std::uintptr_t>(storage.bytes);
}

}  // namespace tessera::internal
