// The kernels that were compiled at run time for one GPU, by their text.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/rtc/compile.h"

namespace tessera::internal::cuda {

// A kernel with one parameter.
class LoadedKernel {
 public:
  explicit LoadedKernel(Device device) : device_(device) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;

  // Waits for the device, where the kernel may still be queued.
  ~LoadedKernel();

  // As `launch` of launch.h, with at most 48 KiB of shared memory.
  void launch(const LaunchConfig& config, void* argument) const;

 private:
  friend class KernelCache;

  void load_once(const KernelSource& source);

  Device device_;
  std::mutex mutex_;
  cudaLibrary_t library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
  int architecture_ = 0;
};

// Any thread may use it. Different kernels compile side by side, and equal ones once.
class KernelCache {
 public:
  // Of the kernels that nobody else holds, it keeps the `spare` that were asked for last.
  explicit KernelCache(Device device, std::size_t spare = 256) : device_(device), spare_(spare) {}

  // The one that lasts as long as the process.
  static KernelCache& of(Device device);

  std::shared_ptr<const LoadedKernel> get(const KernelSource& source);

  // How often `get` has not found its kernel.
  std::int64_t misses() const;

 private:
  struct Entry {
    std::shared_ptr<LoadedKernel> kernel;
    std::uint64_t last_use = 0;
  };

  std::vector<std::shared_ptr<LoadedKernel>> take_surplus();

  Device device_;
  std::size_t spare_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::uint64_t clock_ = 0;
  std::int64_t misses_ = 0;
};

}  // namespace tessera::internal::cuda
