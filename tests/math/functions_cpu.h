// The vocabulary's functions over arrays, compiled for each instruction set.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The most lanes of any vector of floats.
inline constexpr std::int64_t kMostLanes = 16;

// out[i] = name(x[i]), or name(x[i], y[i]). `count` is a multiple of kMostLanes. Returns whether
// there is a function of that name.
template <typename Isa, typename T>
bool evaluate_cpu(Isa, const char* name, const T* x, const T* y, T* out, std::int64_t count);

}  // namespace tessera::internal
