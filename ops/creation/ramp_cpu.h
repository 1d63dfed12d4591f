// The kernel behind arange and linspace.

#pragma once

#include <cstdint>

namespace tessera::internal {

// values[i] = origin + (first + i) * step, for i in [0, count). T is double or int64, which wraps.
template <typename Isa, typename T>
void ramp_cpu(Isa, T* values, std::int64_t count, T origin, T step, std::int64_t first);

}  // namespace tessera::internal
