// Copying one of many rows, without the cost of a call. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Copies at least a vector of bytes. The first and the last vector may overlap their neighbours.
// `kInOrder` says that the memory after the row is likely to be written next.
template <bool kInOrder = false>
TESSERA_INLINE void copy_long_row(void* target, const void* source, std::int64_t bytes) {
  using Bytes = Vec<std::uint8_t>;
  constexpr std::int64_t kAlignedBytes = std::int64_t{32} * Bytes::kLanes;
  auto* const to = static_cast<std::uint8_t*>(target);
  const auto* const from = static_cast<const std::uint8_t*>(source);
  const auto move_at = [&](std::int64_t i) __attribute__((always_inline)) {
    if constexpr (kInOrder) prefetch_for_stores<Bytes>(to + i);
    Bytes::load(from + i).store(to + i);
  };
  // In a row of many vectors the stores between the ends are aligned, which makes them quicker. In
  // a shorter one it costs more that the length of the loop then varies from row to row.
  std::int64_t i = 0;
  if (bytes >= kAlignedBytes) {
    move_at(0);
    i = Bytes::kLanes - reinterpret_cast<std::uintptr_t>(to) % Bytes::kLanes;
  }
  const std::int64_t last = bytes - Bytes::kLanes;
#pragma GCC unroll 2
  for (; i < last; i += Bytes::kLanes) move_at(i);
  move_at(last);
}

// The same for any number of bytes.
template <bool kInOrder = false>
TESSERA_INLINE void copy_row(void* to, const void* from, std::int64_t bytes) {
  if (bytes >= kVectorBytes) return copy_long_row<kInOrder>(to, from, bytes);
  copy_first<kVectorBytes>(static_cast<std::uint8_t*>(to), static_cast<const std::uint8_t*>(from),
                           bytes);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
