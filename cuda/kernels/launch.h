// The one way to start a kernel.
//
//   launch(scale, {.device = x.device(), .blocks = blocks_for(n, 256), .threads = 256}, data, n);

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tessera/core/device.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/cuda/kernels/warp_size.h"

namespace tessera::internal::cuda {

// The most blocks along y or z.
inline constexpr std::int64_t kMaxGridHeight = 65535;

// A size in up to three dimensions. Unlike dim3, it does not wrap around.
struct Extent {
  // NOLINTNEXTLINE(google-explicit-constructor): a number is an extent.
  constexpr Extent(std::int64_t width, std::int64_t height = 1, std::int64_t depth = 1)
      : x(width), y(height), z(depth) {}

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
};

struct LaunchConfig {
  Device device;
  Extent blocks;  // with none, nothing is launched
  Extent threads;
  std::size_t shared_bytes = 0;
  // Blocks that start early go where the last kernel leaves room, and not evenly to all
  // multiprocessors. That is a loss for a kernel that counts on equal shares.
  bool may_start_early = true;
};

constexpr std::int64_t blocks_for(std::int64_t items, std::int64_t per_block) {
  return (items + per_block - 1) / per_block;
}

// Makes the device current, and puts a launch into CUDA's terms.
class LaunchScope {
 public:
  LaunchScope(const void* kernel, const LaunchConfig& config);

  // For a kernel that was compiled at run time, for an `architecture` such as 90.
  LaunchScope(int architecture, const LaunchConfig& config);

  const cudaLaunchConfig_t* native() const { return &native_; }

 private:
  DeviceScope device_;
  cudaLaunchAttribute early_start_ = {};
  cudaLaunchConfig_t native_ = {};
};

// Queues `kernel` on the current stream of the device. Its first statement is `begin_kernel()`.
template <typename... Parameters>
void launch(void (*kernel)(Parameters...), const LaunchConfig& config,
            std::type_identity_t<Parameters>... arguments) {
  if (config.blocks.x == 0 || config.blocks.y == 0 || config.blocks.z == 0) return;
  const LaunchScope scope(reinterpret_cast<const void*>(kernel), config);
  check_status(cudaLaunchKernelEx(scope.native(), kernel, arguments...), "cudaLaunchKernelEx");
}

}  // namespace tessera::internal::cuda
