#include "tessera/cuda/dnn/convolve.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "tessera/core/determinism.h"
#include "tessera/core/error.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/dnn/plans.h"
#include "tessera/cuda/dnn/race.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/cuda/internal/entries.h"
#include "tessera/cuda/internal/settings.h"

namespace tessera::internal::cuda::dnn {
namespace {

using Pointers = std::array<void*, 3>;

// No engine gains from more.
constexpr std::uintptr_t kFullAlignment = 16;

// The fastest engine is seldom ranked lower, and each plan may take milliseconds to build.
constexpr std::size_t kMostEntrants = 10;

std::int64_t alignment_of(const Pointers& pointers) {
  std::uintptr_t bits = kFullAlignment;
  for (void* const pointer : pointers) bits |= reinterpret_cast<std::uintptr_t>(pointer);
  return static_cast<std::int64_t>(bits & -bits);
}

// Undefined if there is no memory for it. Under determinism that is an error, or else the engine,
// and with it the bits of the result, would depend on how much is free.
Tensor try_allocate(std::int64_t bytes, Device device, bool deterministic) {
  try {
    return allocate({bytes}, {.dtype = DType::kUInt8, .device = device});
  } catch (const Error& error) {
    if (deterministic || !error.cause().starts_with("out of memory")) throw;
    return {};
  }
}

// One thread's use of one device, which is CUDA's current one in every call.
class Context {
 public:
  explicit Context(Device device) : device_(device) {
    cudnnHandle_t handle = nullptr;
    if (cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS) {
      // A handle needs device memory, and the cache may hold all that there is.
      static_cast<void>(cudaGetLastError());
      empty_device_caches();
      check_status(cudnnCreate(&handle), "cudnnCreate");
    }
    handle_.reset(handle);
  }

  bool run(const Problem& problem, const Pointers& pointers) {
    check_status(cudnnSetStream(handle_.get(), stream_of(device_)), "cudnnSetStream");
    Plans& plans = plans_for(problem, pointers);
    constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();
    std::int64_t unavailable = kUnlimited;
    for (; const Plan* const plan = plans.best(); plans.reject_best()) {
      if (plan->workspace_bytes >= unavailable) continue;
      Tensor workspace;
      if (plan->workspace_bytes > 0) {
        workspace = try_allocate(plan->workspace_bytes, device_, problem.deterministic);
        if (!workspace.defined()) {
          unavailable = plan->workspace_bytes;
          continue;
        }
      }
      if (execute(*plan, pointers, workspace.defined() ? workspace.data_ptr() : nullptr)) {
        return true;
      }
    }
    if (unavailable != kUnlimited) cache_.erase(problem);  // there may be memory next time
    return false;
  }

  CacheStats stats() const { return {std::ssize(cache_), hits_, misses_}; }

 private:
  struct Entry {
    Plans plans;
    std::int64_t last_use = 0;
  };

  struct DestroyHandle {
    void operator()(cudnnHandle_t handle) const { cudnnDestroy(handle); }
  };

  Plans& plans_for(const Problem& problem, const Pointers& pointers) {
    auto found = cache_.find(problem);
    if (found == cache_.end()) {
      if (std::ssize(cache_) == kMostCachedProblems) {
        // A search costs far less than the planning that follows.
        cache_.erase(std::ranges::min_element(
            cache_, {}, [](const auto& item) { return item.second.last_use; }));
      }
      Plans plans(problem, {.handle = handle_.get()});
      if (problem.timed) put_fastest_first(problem.convolution, pointers, plans);
      found = cache_.emplace(problem, Entry{std::move(plans)}).first;
      ++misses_;
    } else {
      ++hits_;
    }
    found->second.last_use = hits_ + misses_;
    return found->second.plans;
  }

  void put_fastest_first(const Convolution& c, Pointers pointers, Plans& plans) const {
    if (plans.best() == nullptr || plans.ranked(1) == nullptr) return;
    // Trials must not add to the real result.
    Tensor spare;
    if (c.accumulates) {
      const int result = c.pass == Pass::kForward ? 2 : c.pass == Pass::kBackwardData ? 0 : 1;
      const std::int64_t count = checked_numel(std::array{c.x, c.w, c.y}[result]);
      spare = try_allocate(count * size_of(c.dtype), device_, /*deterministic=*/false);
      if (!spare.defined()) return;
      pointers[result] = spare.data_ptr();
    }
    Race race(device_);
    for (std::size_t place = 0; place < kMostEntrants && plans.ranked(place); ++place) {
      const Plan& plan = *plans.ranked(place);
      const Tensor workspace = try_allocate(plan.workspace_bytes, device_, /*deterministic=*/false);
      if (workspace.defined() &&
          race.is_led_by([&] { return execute(plan, pointers, workspace.data_ptr()); })) {
        plans.make_best(place);
      }
    }
  }

  bool execute(const Plan& plan, const Pointers& pointers, void* workspace) const {
    const Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    arguments.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kOperandIds);
    arguments.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(pointers),
                  static_cast<const void*>(pointers.data()));
    arguments.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace);
    arguments.finalize();
    return is_supported(cudnnBackendExecute(handle_.get(), plan.descriptor.get(), arguments.get()),
                        "cudnnBackendExecute");
  }

  Device device_;
  std::unique_ptr<cudnnContext, DestroyHandle> handle_;  // outlives the plans
  std::map<Problem, Entry> cache_;
  std::int64_t hits_ = 0;
  std::int64_t misses_ = 0;
};

Context& context_of(Device device) {
  thread_local std::map<int, Context> contexts;
  return contexts.try_emplace(device.index(), device).first->second;
}

}  // namespace

bool try_convolve(Device device, const Convolution& convolution, void* x, void* w, void* y) {
  const DeviceScope scope(device);
  const Pointers pointers = {x, w, y};
  return context_of(device).run({.convolution = convolution,
                                 .alignment = alignment_of(pointers),
                                 .deterministic = is_deterministic(),
                                 .tf32 = convolution.dtype == DType::kFloat32 && tf32_allowed(),
                                 .timed = may_race()},
                                pointers);
}

CacheStats cache_stats(Device device) {
  const DeviceScope scope(device);
  return context_of(device).stats();
}

}  // namespace tessera::internal::cuda::dnn
