#include "tessera/cuda/rtc/kernel_cache.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "tessera/core/error.h"
#include "tessera/cuda/internal/devices.h"

namespace tessera::internal::cuda {
namespace {

constinit PerDevice<KernelCache> caches;

int capability_of(Device device) {
  int minor = 0;
  check_status(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device.index()),
               "cudaDeviceGetAttribute");
  return 10 * limits_of(device).major + minor;
}

}  // namespace

LoadedKernel::~LoadedKernel() {
  if (library_ == nullptr) return;
  try {
    const DeviceScope scope(device_);
    check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    check_status(cudaLibraryUnload(library_), "cudaLibraryUnload");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next call throws as well.
  }
}

void LoadedKernel::load_once(const KernelSource& source) {
  const std::scoped_lock lock(mutex_);
  if (kernel_ != nullptr) return;
  const KernelImage image = compile_kernel(source, capability_of(device_));
  const DeviceScope scope(device_);
  if (library_ == nullptr) {
    check_status(cudaLibraryLoadData(&library_, image.code.c_str(), nullptr, nullptr, 0, nullptr,
                                     nullptr, 0),
                 "cudaLibraryLoadData");
  }
  architecture_ = image.architecture;
  check_status(cudaLibraryGetKernel(&kernel_, library_, image.symbol.c_str()),
               "cudaLibraryGetKernel");
}

void LoadedKernel::launch(const LaunchConfig& config, void* argument) const {
  const LaunchScope scope(architecture_, config);
  check_status(cudaLaunchKernelExC(scope.native(), kernel_, &argument), "cudaLaunchKernelExC");
}

KernelCache& KernelCache::of(Device device) { return caches[device]; }

std::shared_ptr<const LoadedKernel> KernelCache::get(const KernelSource& source) {
  std::shared_ptr<LoadedKernel> kernel;
  std::vector<std::shared_ptr<LoadedKernel>> surplus;  // unloaded without the lock
  {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[source.text];
    entry.last_use = ++clock_;
    const bool is_new = entry.kernel == nullptr;
    if (is_new) entry.kernel = std::make_shared<LoadedKernel>(device_);
    kernel = entry.kernel;
    if (is_new) {
      ++misses_;
      surplus = take_surplus();
    }
  }
  kernel->load_once(source);
  return kernel;
}

std::int64_t KernelCache::misses() const {
  const std::scoped_lock lock(mutex_);
  return misses_;
}

std::vector<std::shared_ptr<LoadedKernel>> KernelCache::take_surplus() {
  std::vector<decltype(entries_)::iterator> idle;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.kernel.use_count() == 1) idle.push_back(entry);
  }
  std::ranges::sort(idle, std::greater(), [](const auto& entry) { return entry->second.last_use; });
  std::vector<std::shared_ptr<LoadedKernel>> surplus;
  for (std::size_t i = spare_; i < idle.size(); ++i) {
    surplus.push_back(std::move(idle[i]->second.kernel));
    entries_.erase(idle[i]);
  }
  return surplus;
}

}  // namespace tessera::internal::cuda
