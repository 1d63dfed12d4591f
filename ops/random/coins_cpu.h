// The kernels that flip the coins of coin.h. Each takes any `count` coins from number `first` on,
// of those that were reserved at `start`. T is float or double.

#pragma once

#include <cstdint>

#include "tessera/core/generator.h"

namespace tessera::internal {

// What dropout multiplies the elements that it keeps by.
[[gnu::always_inline]] constexpr double dropout_scale(double p) { return p < 1 ? 1 / (1 - p) : 0; }

template <typename Isa>
void flip_cpu(Isa, GeneratorState start, double p, std::int64_t first, bool* heads,
              std::int64_t count);

// Writes 1 for heads and 0 for tails, with a probability for each coin. `heads` may be `p`.
template <typename Isa, typename T>
void flip_each_cpu(Isa, GeneratorState start, std::int64_t first, const T* p, T* heads,
                   std::int64_t count);

// Writes 0 for heads, and the input times dropout_scale(p) for tails. `output` may be `input`.
template <typename Isa, typename T>
void dropout_cpu(Isa, GeneratorState start, double p, std::int64_t first, const T* input, T* output,
                 std::int64_t count);

}  // namespace tessera::internal
