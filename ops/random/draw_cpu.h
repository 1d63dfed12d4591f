// The kernels that turn a stretch of the stream into values.

#pragma once

#include <cstdint>

#include "tessera/core/generator.h"

namespace tessera::internal {

// In each distribution, `Value` is what the kernel writes and `kWords` the 32-bit words that one
// element takes from the stream.

template <typename T>
struct Uniform {
  using Value = T;
  static constexpr int kWords = sizeof(T) / 4;

  T from;
  T width;
  T lowest;  // the bounds of the result, both included
  T highest;
};

template <typename T>
struct Normal {
  using Value = T;
  static constexpr int kWords = sizeof(T) / 4;

  T mean;
  T deviation;
};

// Two words for a range below 2^32 and four for any other, so that the probabilities of two
// integers never differ by more than a part in 2^32.
template <int Words>
struct Integers {
  using Value = std::int64_t;
  static constexpr int kWords = Words;

  std::int64_t low;
  std::uint64_t range;
};

// Writes `count` values, at most kTileElements, from the stream at `state`.
template <typename Isa, typename Distribution>
void draw_cpu(Isa, const Distribution& distribution, GeneratorState state, void* values,
              std::int64_t count);

}  // namespace tessera::internal
