// CUDA's own `warpSize` is no constant, and the host does not have it.

#pragma once

namespace tessera::internal::cuda {

inline constexpr int kWarpSize = 32;

}  // namespace tessera::internal::cuda
