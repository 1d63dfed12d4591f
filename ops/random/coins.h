// Taking the coins of coin.h from a generator. A kernel that drops elements of its own reserves
// their coins once, and then calls dropout_cpu (coins_cpu.h) for any stretch of them.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/generator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// The coins that are worth a thread. One costs about two copies.
inline constexpr std::int64_t kCoinGrain = grain_for(2);

// Moves the generator past `count` coins, and returns where they start.
GeneratorState reserve_coins(std::int64_t count, const std::optional<Generator>& generator = {});

// A state as a tensor of two int64 elements, in which operators pass it on, and back.
Tensor key_of(GeneratorState state);
GeneratorState state_of(const Tensor& key);

// Sets element i of `to`, in row-major order, to 1 if coin i shows heads and otherwise to 0.
void flip_coins(const Tensor& to, GeneratorState start, double p);

// Throws unless `p` is in [0, 1].
void check_probability(double p, const char* name = "p");

}  // namespace tessera::internal
