#include "tessera/cuda/kernels/launch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/cuda/internal/devices.h"

namespace tessera::internal::cuda {
namespace {

constexpr std::size_t kSharedBytesUnasked = 48 << 10;

dim3 to_dim3(Extent extent) {
  if (std::max({extent.x, extent.y, extent.z}) > std::numeric_limits<int>::max()) {
    fail("the tensors are too large for one launch, which would need ",
         IntList({extent.x, extent.y, extent.z}), " blocks");
  }
  return {static_cast<unsigned>(extent.x), static_cast<unsigned>(extent.y),
          static_cast<unsigned>(extent.z)};
}

// From this one on, `begin_kernel` waits.
constexpr int kFirstToStartEarly = 90;

// What the device's code was compiled for. That may be older than the device, and is the same for
// all kernels of a build.
int architecture_of(const void* kernel, Device device) {
  static constinit std::array<std::atomic<int>, kMaxDevices> architectures = {};
  std::atomic<int>& architecture = architectures[device.index()];
  if (architecture.load(std::memory_order_relaxed) == 0) {
    const DeviceScope scope(device);
    cudaFuncAttributes attributes = {};
    check_status(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
    architecture = attributes.ptxVersion;
  }
  return architecture.load(std::memory_order_relaxed);
}

}  // namespace

LaunchScope::LaunchScope(int architecture, const LaunchConfig& config) : device_(config.device) {
  early_start_.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start_.val.programmaticStreamSerializationAllowed = 1;
  native_ = {.gridDim = to_dim3(config.blocks),
             .blockDim = to_dim3(config.threads),
             .dynamicSmemBytes = config.shared_bytes,
             .stream = stream_of(config.device),
             .attrs = &early_start_,
             .numAttrs = config.may_start_early && architecture >= kFirstToStartEarly ? 1U : 0U};
}

LaunchScope::LaunchScope(const void* kernel, const LaunchConfig& config)
    : LaunchScope(architecture_of(kernel, config.device), config) {
  if (config.shared_bytes > kSharedBytesUnasked) {
    // Always the device's limit, so that threads which launch one kernel do not undo each other.
    check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      limits_of(config.device).shared_bytes),
                 "cudaFuncSetAttribute");
  }
}

}  // namespace tessera::internal::cuda
