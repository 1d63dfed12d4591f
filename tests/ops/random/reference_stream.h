// A plain version of the stream that docs/tensors.md defines.

#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "tessera/core/generator.h"
#include "tessera/tests/harness/array.h"

namespace tessera::harness {

using Block = std::array<std::uint32_t, 4>;
using Wide = unsigned __int128;

inline Block philox(Block x, std::uint64_t seed) {
  auto key0 = static_cast<std::uint32_t>(seed);
  auto key1 = static_cast<std::uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    const std::uint64_t a = std::uint64_t{0xd2511f53} * x[0];
    const std::uint64_t b = std::uint64_t{0xcd9e8d57} * x[2];
    x = {static_cast<std::uint32_t>(b >> 32) ^ x[1] ^ key0, static_cast<std::uint32_t>(b),
         static_cast<std::uint32_t>(a >> 32) ^ x[3] ^ key1, static_cast<std::uint32_t>(a)};
  }
  return x;
}

// The offset makes the low word of the counter carry in the middle of a vector.
inline constexpr GeneratorState kStart = {.seed = 0xfedcba9876543210, .offset = 0x1fffffffd};

// More than one thread's share, and no multiple of a block.
inline constexpr std::int64_t kCount = 10'007;

inline Generator at_start() {
  Generator generator(0);
  generator.set_state(kStart);
  return generator;
}

// The bits of element `i`, when each takes `words` words.
inline Wide bits_of(std::int64_t i, int words) {
  const std::uint64_t position = kStart.offset + i * words / 4;
  const Block block = philox(
      {static_cast<std::uint32_t>(position), static_cast<std::uint32_t>(position >> 32), 0, 0},
      kStart.seed);
  Wide bits = 0;
  for (int w = words; w-- > 0;) bits = bits << 32 | block[i * words % 4 + w];
  return bits;
}

inline Real fraction_of(std::int64_t i, DType dtype) {
  return dtype == DType::kFloat64 ? std::ldexp(static_cast<Real>(bits_of(i, 2) >> 11), -53)
                                  : std::ldexp(static_cast<Real>(bits_of(i, 1) >> 8), -24);
}

}  // namespace tessera::harness
