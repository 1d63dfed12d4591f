// Arithmetic on counts for `cpu_srcs`, where std::min and its kind would leak symbols.

#pragma once

#include <cstdint>

namespace tessera::internal::warp {

[[gnu::always_inline]] constexpr std::int64_t least(std::int64_t a, std::int64_t b) {
  return a < b ? a : b;
}

[[gnu::always_inline]] constexpr std::int64_t most(std::int64_t a, std::int64_t b) {
  return a > b ? a : b;
}

// How many pieces of `size` it takes to cover `count`.
[[gnu::always_inline]] constexpr std::int64_t pieces(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace tessera::internal::warp
